"""A hosted Player's game, in the frames that the gateway makes for any Showdown client."""

import asyncio
import re

import orjson

from pokeladder.battle.base.seats import other_team
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.showdown.actions import Request
from pokeladder.battle.view.feed import Feed, Step
from pokeladder.bots.hosting.messages import Message
from pokeladder.bots.showdown.client import CHOICES
from pokeladder.bots.showdown.follower import Question
from pokeladder.bots.showdown.room import Room
from pokeladder.bots.showdown.set_room import SetRoom

COMMAND = re.compile(r"^/(\w+) ?(.*)", re.MULTILINE)


class _Occupant:
    def __init__(self, name: str) -> None:
        self.name = name
        self.awaits_sheets = self.has_its_timer_on = False
        self.frames: list[str] = []

    def send(self, text: str, answers: int = 0) -> None:
        self.frames.append(text)

    async def require_a_pong(self) -> None:
        pass


class HostedRoom(Room):
    """Makes the messages for a copy, and reads what its Player sent in reply."""

    def __init__(self, name: str, feed: Feed) -> None:
        self._occupant = _Occupant(name)
        number = int(derive(*feed.key)[:10], 16)
        self._set_room = None
        if feed.set:
            set_number = int(derive(*feed.set_key)[:10], 16)
            self._set_room = SetRoom(name, self._occupant.send, set_number, feed)
        super().__init__(self._occupant, f"battle-{feed.format}-{number}", feed, self._set_room)
        # For an agent that is sent the log alone: the steps made of it, and the last one.
        self._feed = Feed(feed.game_id, feed.format, feed.side, feed.team)
        self._log: list[str] = []
        self._joins_late = False

    def opening(self) -> Message:
        team = None if "random" in self._feed.format else self._feed.team
        return self.message("open") | {"team": team}

    def ask(self, question: Question) -> asyncio.Future[str | None]:
        self._joins_late = not self._steps_shown and len(question.feed.steps) > 1
        return self._ask(question)

    def closing(self, log: list[str] | None, score: SetScore | None = None) -> Message:
        if log:
            self.show_the_end(log)
        self._send("|deinit")
        if self._set_room and score and score.over:
            self._set_room.end(score.result)
            self._occupant.send(f">{self._set_room.tag}\n|deinit")
            return self.message("close") | {"set_room": self._set_room.tag}
        return self.message("close")

    def message(self, kind: str) -> Message:
        """With the frames made since the last."""
        frames, self._occupant.frames = self._occupant.frames, []
        return {"type": kind, "format": self._feed.format, "room": self.tag, "frames": frames}

    def read(self, sent: list[str]) -> None:
        choice = None
        for command, rest in COMMAND.findall("\n".join(sent)):
            if command in CHOICES:
                # As on a server, a second choice replaces the first.
                choice = CHOICES[command] + rest
            elif command == "forfeit":
                self.resign()
            elif command == "timer":
                self._occupant.has_its_timer_on = rest != "off"
            elif command.endswith("openteamsheets"):
                self._occupant.awaits_sheets = command.startswith("accept")
        if choice is not None:
            self.hear_choice(choice)

    def raise_any_failure(self) -> None:
        if self._failure:
            raise self._failure()

    def leads_to(self, log: list[str]) -> bool:
        return log[: len(self._log)] == self._log

    def feed_from(self, log: list[str], request: Request) -> Feed:
        """Where there is no feed, each question is one step."""
        lines, steps = log[len(self._log) :], self._feed.steps
        if not steps and "|start" in lines:
            steps.append(Step(lines[: lines.index("|start")]))
            lines = lines[len(steps[0].lines) :]
        steps.append(Step(lines, orjson.dumps(request).decode(), asks=True))
        self._log = log
        return self._feed

    def _show(self, lines: list[str]) -> None:
        super()._show(lines)
        # A room shows the sheets with the preview, which one that joins late never has.
        if self._joins_late and (sheet := self._sheets.pop(other_team(self._side), None)):
            self._send(sheet)


def team_in(request: Request) -> str:
    """Packed. A request does not give natures, EVs or IVs."""
    sets = []
    for pokemon in request["side"]["pokemon"]:
        species, *details = pokemon["details"].split(", ")
        level = next((detail[1:] for detail in details if detail.startswith("L")), "")
        gender = next((detail for detail in details if detail in ("M", "F")), "")
        held = (pokemon["item"], pokemon["baseAbility"], ",".join(pokemon["moves"]))
        name = pokemon["ident"].partition(": ")[2]
        sets.append("|".join((name, species, *held, "", "", gender, "", "", level, "")))
    return "]".join(sets)
