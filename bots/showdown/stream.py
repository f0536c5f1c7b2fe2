"""`stream:COMMAND`: a process for each game, on Showdown's player stream, as in pkmn.ai's Arena."""

import asyncio
from contextlib import suppress
from functools import partial

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import RESIGNED, AgentFault, Answer, Ending, GaveUp, Player
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote.protocol import Hello
from pokeladder.bots.showdown.children import Child
from pokeladder.bots.showdown.follower import Follower, Question

EXIT_SECONDS = 2
NOT_FOR_BOTS = ("|uhtml", "|html|", "|raw|")


class Stream(Follower):
    def __init__(self, child: Child, feed: Feed) -> None:
        super().__init__()
        self._child = child
        self._request: str | None = None
        self._reading = asyncio.create_task(self._read())
        self._show([f"|utm|{feed.team}", "|init|battle"])
        if feed.set:
            self._show([f"|-message|{feed.set} The set is {feed.set.id}."])

    async def close(self, patience: float = 0) -> None:
        try:
            await self._child.stop(patience)
        finally:
            self._reading.cancel()

    async def _read(self) -> None:
        process = self._child.process
        assert process.stdout
        try:
            async for line in process.stdout:
                choice = line.decode(errors="replace").strip()
                if choice == "/forfeit":
                    self.fail(partial(GaveUp, RESIGNED))
                elif choice:
                    self.hear(choice)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 1)
            why = f"Its output ended. Its exit status is {process.returncode}."
        except ValueError:
            why = "It printed a line of over 64 KB. Logs go to stderr."
        self.fail(partial(AgentFault, "http_error", why, final=True))

    def _show(self, lines: list[str]) -> None:
        stdin = self._child.process.stdin
        if stdin and not stdin.is_closing():
            text = "".join(f"{line}\n" for line in lines if not line.startswith(NOT_FOR_BOTS))
            stdin.write(text.encode(errors="replace"))

    def _tell(self, request: str) -> None:
        self._request = request
        self._show([f"|request|{request}"])

    def _prompt(self, question: Question, objection: str | None, is_refusal: bool) -> None:
        request = question.feed.steps[-1].request or ""
        if objection and request == self._request:
            reason = " ".join(objection.removeprefix("[Invalid choice]").split())
            return self._show([f"|error|[Invalid choice] {reason}"])
        if objection and is_refusal:
            self._show([f"|error|{objection}"])
        self._tell(request)
        self._show([question.time_left(decimals=1)])


class Streams:
    def __init__(self, command: str) -> None:
        self._command = command
        self._streams: dict[tuple[str, str], Stream] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._has_answered = False

    async def hello(self) -> Hello:
        return Hello()

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self._decide, on_end=self._end, get_ready=self._get_ready)

    def abandon(self, feed: Feed) -> None:
        self._close(feed.key)

    def _close(self, game: tuple[str, str], patience: float = 0) -> None:
        if stream := self._streams.pop(game, None):
            self._closing.add(closing := asyncio.create_task(stream.close(patience)))
            closing.add_done_callback(self._closing.discard)

    async def aclose(self) -> None:
        for game in list(self._streams):
            self._close(game)
        await asyncio.gather(*self._closing)

    async def _get_ready(self, feed: Feed, seconds: float) -> None:
        if feed.key in self._streams and self._streams[feed.key].is_deserted:
            self.abandon(feed)
        if feed.key not in self._streams:
            self._streams[feed.key] = Stream(await Child.start(self._command, piped=True), feed)
        await self._streams[feed.key].get_ready(feed, seconds)

    async def _decide(self, observation: Observation) -> Answer:
        try:
            answer = await self._streams[observation.game_id, observation.side].decide(observation)
        except AgentFault as fault:
            if self._has_answered:
                raise
            raise UserError(f"The stream's command made no choice. {fault}") from None
        self._has_answered = True
        return answer

    async def _end(self, ending: Ending) -> None:
        if stream := self._streams.get(game := (ending.game_id, ending.side)):
            stream.show_the_end(ending.log)
            self._close(game, EXIT_SECONDS)
