"""Reads a snapshot as a stranger would."""

import json
import zipfile
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.ids = set(), set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}
        self.links |= {(tag, value) for name, value in attributes if name in ("href", "src")}


def steps_of(script):
    steps = json.loads(script.read_text().partition(" = ")[2].rstrip(";\n"))
    pieces = steps["pieces"]
    return {v: ["".join(pieces[n] for n in s) for s in each] for v, each in steps["views"].items()}


def assert_self_contained(folder):
    pages = {path: Markup(path.read_text()) for path in folder.rglob("*.html")}
    steps = [
        (script.with_suffix(".html"), Markup(views[""][len(views[""]) // 2]))
        for script in folder.glob("games/*.js")
        for views in [steps_of(script)]
    ]
    for path, page in [*pages.items(), *steps]:
        assert not page.tags & {"form", "iframe", "select"}, path
        for tag, link in page.links:
            parts = urlsplit(link)
            if parts.scheme == "https" and tag == "a":
                continue
            assert link and not parts.scheme and not link.startswith("/"), (path, link)
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            assert target.is_file() and target.is_relative_to(folder), (path, link)
            assert not parts.fragment or parts.fragment in pages[target].ids, (path, link)


def all_text(folder):
    """But for the manual's pages, which are ours and have addresses as examples."""
    with zipfile.ZipFile(folder / "bundle.zip") as bundle:
        inside = [bundle.read(name) for name in bundle.namelist()]
    files = [
        path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.parent != folder / "docs"
    ]
    return b"".join(inside + files).decode(errors="replace")
