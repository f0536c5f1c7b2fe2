"""One connection from a Showdown client: its login, the games that it asks for, and its rooms."""

import asyncio
import json
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from aiohttp import web

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.own_teams import NOT_USED
from pokeladder.battle.showdown.dex import to_id
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.showdown.room import Room
from pokeladder.bots.showdown.set_room import SetRoom
from pokeladder.bots.showdown.sockets import Socket

# After whatever holds the secret. The longer form is SockJS's.
PATH = r"/showdown(?P<sockjs>/[^/]+/[^/]+)?/websocket"
LONGEST_MESSAGE = 64 * 1024
LONGEST_NAME = 100
CHALLENGER = "Pokeladder"
# A client that is starting up may drop a challenge, so it is made again.
CHALLENGE_SECONDS = 2.0
FIRST_CHALLENGE_SECONDS = 0.2
SHEETS_SECONDS = 2.0
CHOICES = {"choose": "", "move": "move ", "mv": "move ", "switch": "switch ", "sw": "switch "}
CHOICES["team"] = "team "


class Host(Protocol):
    """Whom a client waits with."""

    formats: Sequence[str]
    clients: list["Client"]
    # Is given what its owner should know.
    on_remark: Callable[[str], None]

    def on_change(self) -> None: ...


class Client:
    def __init__(self, host: Host, request: web.BaseRequest, is_sockjs: bool) -> None:
        self.socket = Socket(request, LONGEST_MESSAGE, host.on_change)
        self.version = request.query.get("version")
        self.name = "Guest 1"
        self.rooms: dict[str, Room] = {}
        self.set_rooms: dict[str, SetRoom] = {}
        # Those that it has asked for at any time.
        self.formats: set[str] = set()
        self.asked_in_vain: str | None = None
        # Its last /utm, and the one that was last taken for a match: "" if it had sent none.
        self._team: str | None = None
        self._team_taken: str | None = None
        self.awaits_sheets = False
        self.has_its_timer_on = False
        self._host, self._is_sockjs = host, is_sockjs
        # By format, whether it searched. One that accepts or challenges may have no room for more.
        self._wanted: dict[str, bool] = {}
        self._has_searched = False
        self._avatar = "1"
        self._said: set[str] = set()
        self._spoke_of_sheets = asyncio.Event()
        self._challenging: asyncio.TimerHandle | None = None

    @property
    def is_playing(self) -> bool:
        return bool(self.rooms or self.set_rooms)

    def is_ready(self, format_id: str) -> bool:
        has_room = format_id in self._wanted and (self._wanted[format_id] or not self.is_playing)
        return has_room and not self.socket.is_silent and self.socket.why_closed is None

    def take_team(self) -> str | None:
        """For both games of the match that is about to begin."""
        self._team_taken = self._team or ""
        return self._team

    def open_set_room(self, feed: Feed) -> SetRoom:
        self._grant(feed.format)
        room = SetRoom(self.name, self.send, _room_number(), feed)
        self.set_rooms[room.tag] = room
        return room

    def open_room(self, feed: Feed, within: SetRoom | None = None) -> Room:
        if not within:
            self._grant(feed.format)
        tag = f"battle-{feed.format}-{_room_number()}"
        room = self.rooms[tag] = Room(self, tag, feed, within)
        return room

    def _grant(self, format_id: str) -> None:
        """One search is for one game, or for one whole set."""
        if self._team_taken not in (None, self._team or ""):
            self.remark("A team is not taken for each game: the one that began the match counts.")
        del self._wanted[format_id]

    async def hear_of_sheets(self, format_id: str) -> None:
        """Poke-env says, as a VGC room opens, whether it will wait for them."""
        if "vgc" in format_id and not self._spoke_of_sheets.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._spoke_of_sheets.wait(), SHEETS_SECONDS)
            self._spoke_of_sheets.set()

    def close_room(self, room: Room | SetRoom) -> None:
        if self.rooms.pop(room.tag, None) or self.set_rooms.pop(room.tag, None):
            self._challenge_in(FIRST_CHALLENGE_SECONDS)
            self._host.on_change()

    async def is_awake(self) -> bool:
        """One that thinks without yielding answers no ping, so one that is playing is not asked."""
        return self.is_playing or await self.socket.answers_a_ping()

    async def require_a_pong(self) -> None:
        if not await self.socket.answers_a_ping():
            self.dismiss("It missed a deadline, and then answered no ping.")

    def dismiss(self, why: str) -> None:
        self.popup(why)
        self.socket.close(why)
        self._lose_touch(why)

    def _lose_touch(self, why: str) -> None:
        for room in self.rooms.values():
            room.lose_touch(why)
        for set_room in self.set_rooms.values():
            set_room.lose_touch()

    def popup(self, text: str) -> None:
        self.send("|popup|" + " ".join(text.replace("|", " ").split()))

    def send(self, text: str, answers: int = 0) -> None:
        self.socket.send(f"a{json.dumps([text])}" if self._is_sockjs else text, answers)

    def on_open(self) -> None:
        self._host.clients.append(self)
        if self._is_sockjs:
            self.socket.send("o")
        self.send(f"|updateuser| {self.name}|0|{self._avatar}|{{}}")
        self.send(f"|challstr|4|{secrets.token_hex(64)}")
        self._host.on_change()

    def on_close(self, why: str) -> None:
        self._host.clients.remove(self)
        if self._challenging:
            self._challenging.cancel()
        self._lose_touch(why)
        self._host.on_change()

    def on_message(self, text: str) -> None:
        sent = (each.partition("|") for each in (_from_sockjs(text) if self._is_sockjs else [text]))
        lines = ((tag, line) for tag, _, said in sent for line in said.split("\n"))
        for number, (tag, line) in enumerate(lines):
            if number and not self.socket.count_a_message():
                return
            # Anything else is chat, which goes nowhere.
            if found := re.fullmatch(r"/(\w+) ?(.*)", line.strip()):
                command, rest = found[1].lower(), found[2].strip()
                if not self._obey_in_a_room(self.rooms.get(tag), command, rest):
                    self._obey(tag, command, rest)

    def _obey_in_a_room(self, room: Room | None, command: str, rest: str) -> bool:
        if room and command in CHOICES:
            room.hear_choice(CHOICES[command] + rest)
        elif room and command == "forfeit":
            room.resign()
        else:
            return False
        return True

    def _obey(self, tag: str, command: str, rest: str) -> None:
        match command:
            case "trn":
                self.name = rest.partition(",")[0].replace("|", "")[:LONGEST_NAME] or self.name
                self.send(f"|updateuser| {self.name}|1|{self._avatar}|{{}}")
                self._challenge_in(FIRST_CHALLENGE_SECONDS)
            case "avatar":
                self._avatar = rest.replace("|", "")[:LONGEST_NAME]
            case "cmd" | "query" | "crq":
                user = {"userid": to_id(self.name), "name": self.name, "avatar": self._avatar}
                query = to_id(rest.partition(" ")[0])[:LONGEST_NAME]
                self.send(f"|queryresponse|{query}|{json.dumps(user if 'user' in query else None)}")
            case "utm" | "useteam":
                self._team = None if rest in ("", "null", "None") else rest
                # In other formats, that is known only when a match on some ladder begins.
                if self._team and all("random" in each for each in self._host.formats):
                    self.remark(NOT_USED)
            case "search" if rest:
                self._has_searched = True
                self._want(to_id(rest), is_search=True)
            case "challenge" | "chall":
                self._want(to_id(rest.partition(",")[2]), is_search=False)
            case "accept":
                for challenger, format_id in self._challenges().items():
                    if to_id(challenger) == to_id(rest):
                        self._want(format_id, is_search=False)
            case "search" | "cancelsearch" | "cancelchallenge":
                self._wanted.clear()
                self._host.on_change()
            case "timer":
                self.has_its_timer_on = rest != "off"
            case "acceptopenteamsheets" | "rejectopenteamsheets":
                self.awaits_sheets = command.startswith("accept")
                self._spoke_of_sheets.set()
            case "confirmready" | "msgroom" if "confirmready" in command + rest:
                if set_room := self.set_rooms.get(rest.partition(",")[0].strip() or tag):
                    set_room.confirm()
            case "leave" | "part" if (left := rest or tag).startswith(("battle-", "game-")):
                if set_room := self.set_rooms.get(left):
                    set_room.lose_touch()
                    self.close_room(set_room)
                if room := self.rooms.get(left):
                    room.lose_touch("It left its room in the middle of a game.")
                    self.close_room(room)
                self.send(f">{left[:LONGEST_NAME]}\n|deinit")
                self._challenge_in(0)

    def _want(self, format_id: str, is_search: bool) -> None:
        if format_id == TWO_AGAINST_TWO:
            self.asked_in_vain = f"A Showdown client cannot play {format_id} here."
        elif format_id not in self._host.formats:
            played = " and ".join(self._host.formats)
            self.asked_in_vain = f"It asked for {format_id[:LONGEST_NAME]!r}, but plays {played}."
        else:
            self.formats.add(format_id)
            self._wanted[format_id], self.asked_in_vain = is_search, None
        if self.asked_in_vain:
            self.remark(self.asked_in_vain)
        self._host.on_change()

    def remark(self, text: str) -> None:
        if text not in self._said and len(self._said) < 10:
            self._said.add(text)
            self.popup(text)
            self._host.on_remark(text)

    def _challenges(self) -> dict[str, str]:
        """By challenger, since /accept names no format."""
        formats = (each for each in self._host.formats if each != TWO_AGAINST_TWO)
        return {f"{CHALLENGER}{n if n > 1 else ''}": each for n, each in enumerate(formats, 1)}

    def _challenge_in(self, seconds: float) -> None:
        if self._challenging:
            self._challenging.cancel()
        if self.socket.why_closed is None and not self._has_searched:
            self._challenging = asyncio.get_running_loop().call_later(seconds, self._challenge)

    def _challenge(self) -> None:
        if not self._wanted and not self.is_playing:
            for challenger, each in self._challenges().items():
                self.send(f"|pm| {challenger}| {self.name}|/challenge {each}|{each}|||")
        self._challenge_in(CHALLENGE_SECONDS)


def _room_number() -> int:
    # A client that has been here before may still hold its earlier rooms.
    return secrets.randbelow(10**12)


def _from_sockjs(text: str) -> list[str]:
    try:
        sent = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [each for each in (sent if isinstance(sent, list) else [sent]) if isinstance(each, str)]
