"""The room that Showdown's server keeps for a best-of set, beside those of its games."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from html import escape

from pokeladder.battle.view.feed import Feed

# Foul Play cannot tell two names apart if one holds the other.
FOE_NAMES = ("Rival", "Opponent", "Guest 2")
CONFIRM_SECONDS = 15


def foe_of(name: str) -> str:
    return next((foe for foe in FOE_NAMES if foe not in name and name not in foe), "Foe")


def best_of(feed: Feed) -> int | None:
    """A client goes by the format's id, so it expects this room even around a single game."""
    found = re.search(r"bo(\d)$", feed.format)
    return feed.set.best_of if feed.set else int(found[1]) if found else None


class SetRoom:
    def __init__(
        self, name: str, send: Callable[[str, int], None], number: int, feed: Feed
    ) -> None:
        self.key, self._best_of = feed.set_key, best_of(feed)
        self.tag = f"game-bestof{self._best_of}-{feed.format}-{number}"
        # Its client has gone, and another may take the set up.
        self.is_deserted = False
        self._own, self._foe, self._send_frame = name, foe_of(name), send
        self._is_confirmed = asyncio.Event()
        self._is_confirmed.set()
        names = (self._own, self._foe)[:: 1 if feed.side == "p1" else -1]
        self._send(f"|init|battle\n|title|{' vs. '.join(names)}", answers=1)

    def begin(self, feed: Feed, room: str) -> str:
        """Returns the line that leads here from that game's room."""
        game, wins, losses = (s.game, s.wins, s.losses) if (s := feed.set) else (1, 0, 0)
        self._send(
            f"|html|<h2>Game {game}</h2>\n|html|{escape(self._own)} {wins}, {self._foe} {losses}\n"
            f'|uhtml|game{game}|<a href="/{room}">Game {game}</a>'
        )
        link = f'<a href="/{self.tag}">a best-of-{self._best_of}</a>'
        return f"|uhtml|bestof|<h2><strong>Game {game}</strong> of {link}</h2>"

    def ask_if_ready(self) -> None:
        self._is_confirmed.clear()
        command = f"/msgroom {self.tag},/confirmready"
        button = f'<button class="button" name="send" value="{command}">Next game</button>'
        self._send(f"|c|~|/uhtml controls,{button}", answers=1)

    def confirm(self) -> None:
        self._is_confirmed.set()

    async def wait_until_ready(self) -> None:
        """As on the server, the next game begins in the end whatever it says."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_confirmed.wait(), CONFIRM_SECONDS)
        self.confirm()

    def lose_touch(self) -> None:
        self.is_deserted = True
        self.confirm()

    def end(self, result: str | None) -> None:
        """With no result it is put off, as a tie: only a result frees a client for another set."""
        winner = {"win": self._own, "loss": self._foe}.get(result or "")
        self._send(f"|win|{winner}" if winner else "|tie", answers=2)

    def _send(self, text: str, answers: int = 0) -> None:
        self._send_frame(f">{self.tag}\n{text}", answers)
