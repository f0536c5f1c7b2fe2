"""The files under docs/ as pages, so that the site and the repository explain things once."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

# A wheel carries docs/ and examples/ inside the app.
_APP = Path(__file__).resolve().parent.parent
ROOT = _APP if (_APP / "docs").is_dir() else _APP.parent

CONTENTS = {
    "Entering an agent": [
        "first-agent",
        "protocol",
        "clients",
        "python",
        "models",
        "harnesses",
        "own-teams",
        "sets",
        "teams",
        "compare",
        "crossplay",
        "situations",
        "review",
        "rollouts",
        "training",
        "site",
        "publishing",
        "data",
    ],
    "Running a ladder": [
        "first-ladder",
        "running",
        "competitions",
        "formats",
        "engines",
        "hosting",
        "access",
    ],
    "How the numbers are made": ["method", "ratings", "scheduling", "fair-play", "bots", "speed"],
    "Developing": ["development", "compatibility"],
}
PAGES = [name for names in CONTENTS.values() for name in names]
FILES = {
    "agent.py": ("examples/agent.py", "A whole agent"),
    "client.js": ("examples/client.js", "A Showdown client"),
    "callers.py": ("examples/callers.py", "A pair that talks"),
    "searcher.py": ("examples/searcher.py", "An agent that looks ahead"),
    "train.py": ("examples/train.py", "A policy that learns"),
    "state.schema.json": ("docs/state.schema.json", "The JSON Schema of state"),
    "decide.schema.json": ("docs/decide.schema.json", "The JSON Schema of a decide request"),
    "answer.schema.json": ("docs/answer.schema.json", "The JSON Schema of an answer"),
}
# Shown in full at the foot of a page.
APPENDICES = {"protocol": "agent.py"}


@dataclass(frozen=True, slots=True)
class Page:
    name: str
    title: str
    html: SafeString


@cache
def page(name: str) -> Page:
    source = (ROOT / "docs" / f"{name}.md").read_text("utf-8")
    markdown = (
        MarkdownIt("commonmark", {"html": False}).enable("table").use(anchors_plugin, max_level=3)
    )
    tokens = markdown.parse(source)
    for token in tokens:
        # The policy on content forbids inline styles.
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrs["class"] = "num"
        _relink(token.children or [])
    html = markdown.renderer.render(tokens, markdown.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    html = html.replace("</table>", "</table></div>").replace("<pre>", '<pre tabindex="0">')
    if name in APPENDICES:
        path, title = FILES[APPENDICES[name]]
        code = (ROOT / path).read_text("utf-8")
        html += format_html('<h2>{}</h2><pre tabindex="0"><code>{}</code></pre>', title, code)
    return Page(name, source.partition("\n")[0].removeprefix("# "), mark_safe(html))


def _relink(tokens: list[Token]) -> None:
    for place, token in enumerate(tokens):
        href = str(token.attrs.get("href", ""))
        if token.type != "link_open" or re.match(r"#|https?:", href):
            continue
        path, _, fragment = href.partition("#")
        name = path.rpartition("/")[2]
        if name.removesuffix(".md") in PAGES:
            token.attrs["href"] = f"../{name.removesuffix('.md')}/" + f"#{fragment}" * bool(
                fragment
            )
        elif name in FILES:
            token.attrs["href"] = f"../files/{name}"
        else:
            # A file that only the repository has.
            closing = next(later for later in tokens[place:] if later.type == "link_close")
            token.hidden = closing.hidden = True
