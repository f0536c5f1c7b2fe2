"""Follows the site's links from the board, and writes each page as a file with relative links."""

import html
import json
import posixpath
import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles import finders
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.test import RequestFactory
from django.urls import Resolver404, resolve

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.detached.logs import ABSURDITIES, require_replayable
from pokeladder.ladder.detached.snapshot import Snapshot
from pokeladder.ladder.models import Game
from pokeladder.ladder.reports.spreadsheet import leaderboard_sheet
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.views.replays import game_context, published
from pokeladder.ladder.web.detached import SNAPSHOT
from pokeladder.ladder.web.scripts import library_path

BOARD, BUNDLE, CITATION, REPLAYS = "index.html", "bundle.zip", "citation.bib", "replays.html"
# By a route's name: the file that stands for it. A link to any other route becomes plain text.
FILES = {
    "home": BOARD,
    "leaderboard": BOARD,
    "head_to_head": "head-to-head.html",
    "entrant": "entrants/{pk}.html",
    "teams": "teams.html",
    "team": "teams/{digest}.html",
    "game": "games/{id}.html",
    "docs": "docs/{name}.html",
    "library": "assets/{name}",
    "api:game_log": "games/{id}.json",
    "api:leaderboard_csv": "leaderboard.csv",
    "api:bundle": BUNDLE,
    "competition": "competition.html",
    "series": "series/{number}.html",
    "api:competition_bundle": BUNDLE,
}
# The manual's pages on how the numbers are made.
DOCS = ("method", "ratings", "bots", "fair-play", "review", "competitions")
# The parts of a query that make another page, and their values on the plain one.
VARIANTS = {"sort": "-rating", "page": "1"}
# Users' text is escaped, and so holds no quote or angle bracket that these could take for markup.
ANCHOR = re.compile(r'<a(\s[^>]*?)(?<=\s)href="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)
ASSET = re.compile(r'(<(?:link|script|img)\s[^>]*?(?<=\s)(?:href|src)=")([^"]*)')
HTMX = re.compile(r'\shx-[\w-]+="[^"]*"')
PIECE = re.compile(r"(?=<(?:a|article|div|li|ol|p|section|ul)[\s>])")


class Freezer:
    """`folder` already holds the bundle."""

    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self._snapshot, self._folder = snapshot, folder
        self._seen, self._due = {BUNDLE}, deque[tuple[str, str]]()

    def freeze(self, on_replay: Callable[[], object]) -> None:
        snapshot = self._snapshot
        self._write(CITATION, snapshot.bibtex)
        listing = render_to_string("ladder/replays.html", {}, self._request("/"))
        self._write(REPLAYS, self._relinked(listing, "/", REPLAYS))
        while self._due:
            url, name = self._due.popleft()
            path = urlsplit(url).path
            if path.startswith(settings.STATIC_URL):
                found = finders.find(path.removeprefix(settings.STATIC_URL))
                self._write(name, Path(str(found)).read_bytes())
            elif (route := resolve(path)).view_name == "library":
                script = library_path(route.kwargs["name"]).read_bytes()
                self._write(name, re.sub(rb"//# sourceMappingURL=.*", b"", script))
            elif route.view_name == "game":
                self._replay(route.kwargs["id"], path, name)
                on_replay()
            elif route.view_name == "api:leaderboard_csv":
                # Why an entrant has stopped rests on its owner's caps, which are not here.
                rows = [replace(row, stopped=None) for row in standings(snapshot.ladder)]
                self._write(name, leaderboard_sheet(rows))
            else:
                content, is_a_page = self._get(url), name.endswith(".html")
                self._write(name, self._relinked(content, url, name) if is_a_page else content)

    def _replay(self, id: str, url: str, name: str) -> None:
        """One page, and a script with its steps."""
        try:
            for log in self._snapshot.games_by_id[id].logs_json:
                require_replayable(log)
            first, steps = self._get(url), self._steps(published(id), url, name)
        except (UserError, *ABSURDITIES) as error:
            raise UserError(f"The game {id} cannot be replayed: {error}") from None
        script = name.removesuffix(".html") + ".js"
        self._write(script, f"const STEPS = {json.dumps(steps, separators=(',', ':'))};\n")
        tag = f'<script src="{posixpath.basename(script)}" defer></script>'
        page = _without_forms(first).replace("</title>", f"</title>\n    {tag}", 1)
        self._write(name, self._relinked(page, url, name))

    def _steps(self, game: Game, url: str, name: str) -> dict[str, object]:
        """Every step of every view, in which no piece stands twice."""
        pieces, turns, views = dict[str, int](), dict[int, int](), dict[str, list[list[int]]]()
        for view in ("", *self._snapshot.ladder.rules.seats):
            for step in count():
                request = self._request(f"{url}?step={step}&view={view}")
                context: dict[str, Any] = game_context(request, game)
                stage = HTMX.sub("", render_to_string("ladder/_replay.html", context, request))
                cut = PIECE.split(self._relinked(_without_forms(stage), url, name))
                numbers = [pieces.setdefault(piece, len(pieces)) for piece in cut]
                views.setdefault(view, []).append(numbers)
                turns[step] = context["frame"].turn
                if step == context["last_step"]:
                    break
        return {"pieces": [*pieces], "views": views, "turns": [*turns.values()]}

    def _get(self, url: str) -> str:
        route = resolve(urlsplit(url).path)
        response = route.func(self._request(url), **route.kwargs)
        content: str = response.content.decode()
        return HTMX.sub("", content) if "html" in response["Content-Type"] else content

    def _request(self, url: str) -> HttpRequest:
        request = RequestFactory().get(url)
        request.META[SNAPSHOT], request.user = self._snapshot, AnonymousUser()
        return request

    def _relinked(self, page: str, url: str, name: str) -> str:
        def link(written: str) -> str | None:
            if not written.startswith(("/", "?", "../")):
                return written
            target = urljoin(url, html.unescape(written))
            if not (file := self._file_for(target)):
                return None
            parts = urlsplit(target)
            relative = posixpath.relpath(f"/{file}", f"/{posixpath.dirname(name)}")
            # A replay's script reads its step from the query.
            query = f"?{parts.query}" * bool(parts.query and file.startswith("games/"))
            return html.escape(relative + query + f"#{parts.fragment}" * bool(parts.fragment))

        def anchor(found: re.Match[str]) -> str:
            before, written, after, text = found.groups()
            target = link(written)
            return f'<a{before}href="{target}"{after}>{text}</a>' if target else text

        page = ANCHOR.sub(anchor, page)
        return ASSET.sub(lambda found: found[1] + (link(found[2]) or ""), page)

    def _file_for(self, url: str) -> str | None:
        """Has it written, if it is a part of a snapshot."""
        parts = urlsplit(url)
        if parts.path[1:] in (CITATION, REPLAYS):
            return parts.path[1:]
        if parts.path.startswith(settings.STATIC_URL):
            name: str | None = f"assets/{posixpath.basename(parts.path)}"
        else:
            name = self._file_of_a_route(parts.path, dict(parse_qsl(parts.query)))
        if name and name not in self._seen:
            self._seen.add(name)
            self._due.append((url.partition("#")[0], name))
        return name

    def _file_of_a_route(self, path: str, query: dict[str, str]) -> str | None:
        try:
            route = resolve(path)
        except Resolver404:
            return None
        if route.view_name not in FILES:
            return None
        if route.view_name == "docs" and route.kwargs["name"] not in DOCS:
            return None
        if id := route.kwargs.get("id"):
            if not (game := self._snapshot.games_by_id.get(id)):
                return None
            # A set's address shows its last game, which is written once.
            route.kwargs["id"] = game.game_ids[-1] if id == game.pk else id
        stem, suffix = posixpath.splitext(FILES[route.view_name].format(**route.kwargs))
        for part, plain in VARIANTS.items():
            stem += f"-{part}-{query[part]}" if query.get(part, plain) != plain else ""
        return stem + suffix

    def _write(self, name: str, content: str | bytes) -> None:
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def _without_forms(page: str) -> str:
    """The slider is worked by steps.js."""
    return re.sub("(?s)<noscript>.*?</noscript>", "", re.sub("(</?)form", r"\1div", page))
