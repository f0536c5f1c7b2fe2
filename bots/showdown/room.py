"""A battle room, in the frames of Showdown's server. docs/clients.md gives the reasons for them."""

import json
import re
import time
from functools import partial
from typing import Protocol

from pokeladder.battle.base.seats import other_team
from pokeladder.battle.play.agent import RESIGNED, GaveUp, Unreachable
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.showdown.follower import Follower, Question
from pokeladder.bots.showdown.set_room import SetRoom, foe_of

NAMED = re.compile(r"^(\|player\|p[12]\||\|win\||\|-side\w+\|p[12]: )(P[12])\b", re.MULTILINE)
# /leave, /timer, /utm, /search, a greeting and the like.
COMMANDS_A_GAME = 12


class Occupant(Protocol):
    name: str
    # Whether it holds its preview until the sheets have come.
    awaits_sheets: bool
    has_its_timer_on: bool

    def send(self, text: str, answers: int = 0) -> None: ...

    async def require_a_pong(self) -> None: ...


class Room(Follower):
    # Until it shows, by giving one back, that it knows which request it is answering.
    reads_every_request = False

    def __init__(
        self, client: Occupant, tag: str, feed: Feed, within: SetRoom | None = None
    ) -> None:
        super().__init__()
        self.tag, self.key = tag, feed.key
        self._client, self._side, self._rqid = client, feed.side, 0
        self._offers_sheets = "vgc" in feed.format
        self._sheets: dict[str, str] = {}
        name = client.name
        self._names = {feed.side.upper(): name, other_team(feed.side).upper(): foe_of(name)}
        title = f"|title|{self._names['P1']} vs. {self._names['P2']}"
        self._send(f"|init|battle\n{title}", COMMANDS_A_GAME)
        self._is_in_a_set = within is not None
        if within:
            self._send(within.begin(feed, tag))

    async def get_ready(self, feed: Feed, seconds: float) -> None:
        await super().get_ready(feed, seconds)
        if self._failure and self.is_deserted:
            raise self._failure()

    def hear_choice(self, text: str) -> None:
        choice, _, rqid = text.partition("|")
        self.reads_every_request |= bool(rqid)
        if rqid.strip() in ("", str(self._rqid)):
            self.hear(choice.strip() or "default")

    def resign(self) -> None:
        self.fail(partial(GaveUp, RESIGNED))

    def lose_touch(self, why: str) -> None:
        self.fail(partial(Unreachable, why))

    def put_off(self) -> None:
        """Only a result frees a client for another game."""
        self._send("|-message|This game has to wait, and will go on in another room.\n|tie")
        self.lose_touch("Its room was closed.")

    async def _on_silence(self) -> None:
        await self._client.require_a_pong()

    def _show(self, lines: list[str]) -> None:
        frame: list[str] = []
        for line in lines:
            if line.startswith("|showteam|"):
                self._sheets[line.split("|")[2]] = line
                continue
            if line.startswith("|raw|"):
                # Older forks of poke-env take it for a rating, and lose the rest of the frame.
                continue
            if line.startswith("|player|") and frame:
                self._send_log(frame)
                frame = []
            self._offers_sheets |= line.startswith("|uhtml|otsrequest")
            frame.append(line)
        if frame:
            self._send_log(frame)

    def _tell(self, request: str, answers: int = 0) -> None:
        self._rqid += 1
        own = self._side.upper()
        named = request.replace(f'"name":"{own}"', f'"name":{json.dumps(self._names[own])}', 1)
        self._send(f'|request|{named[:-1]},"rqid":{self._rqid}}}', answers)

    def _prompt(self, question: Question, objection: str | None, is_refusal: bool) -> None:
        request = question.feed.steps[-1].request or ""
        if objection:
            self._send(f"|error|{_as_unavailable(objection, is_refusal)}")
        if self._client.has_its_timer_on:
            self._send(question.time_left(decimals=0))
        is_preview = '"teamPreview":true' in request
        sheets = self._sheets if is_preview or len(question.feed.steps) == 1 else {}
        awaits_sheets = self._client.awaits_sheets and not self._is_in_a_set
        early = None if awaits_sheets else other_team(self._side)
        if early in sheets:
            self._send(sheets[early])
        self._tell(request, answers=1)
        for side in sorted(sheets.keys() - {early}):
            self._send(sheets[side])
        if is_preview and self._offers_sheets and not sheets:
            self._send(f"{self._names[other_team(self._side).upper()]} rejected open team sheets.")

    def _send_log(self, lines: list[str]) -> None:
        if lines[0] == "|":
            # PokéChamp leaves the second line of a frame out of the history that its model reads.
            lines = ["|", f"|t:|{int(time.time())}", *lines[1:]]
        self._send(NAMED.sub(lambda found: found[1] + self._names[found[2]], "\n".join(lines)))

    def _send(self, text: str, answers: int = 0) -> None:
        self._client.send(f">{self.tag}\n{text}", answers)


def _as_unavailable(objection: str, is_refusal: bool) -> str:
    """In the one wording after which every client waits for the request, and then answers once."""
    if is_refusal and objection.startswith("[Unavailable choice]"):
        return objection
    reason = " ".join(objection.replace("|", " ").split())
    return f"[Unavailable choice] {reason} That choice is disabled"
