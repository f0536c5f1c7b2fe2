"""What the README, the docs and the templates point to exists."""

import re

import pytest

from pokeladder.ladder.web import manual
from tests.support.processes import ROOT

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = ["src", "bots", "ladder", "rating", "worker", "templates", "tests", "benchmarks"]
# Any folder's name, so that a path that has lost its first parts is still taken for one.
FOLDERS = {"docs", "examples", ".ci"} | {
    folder.name for top in SOURCES for folder in (ROOT / top).glob("**/")
}

each_doc = pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)


def anchors(name):
    return re.findall(r'<h\d id="([^"]+)"', manual.page(name).html)


@each_doc
def test_every_relative_link_and_its_anchor_exists(doc):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", doc.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = doc.parent / path if path else doc
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.stem), link


@each_doc
def test_every_source_path_and_benchmark_that_is_named_exists(doc):
    text = doc.read_text("utf-8")
    paths = re.findall(r"(?<![^\s`])([\w.]+/[\w./*-]*)(?![^\s`:])", text)
    paths = [path for path in paths if path.partition("/")[0] in FOLDERS]
    assert [path for path in paths if not any(ROOT.glob(path))] == []
    benchmarks = {path.stem for path in (ROOT / "benchmarks").iterdir()}
    assert set(re.findall(r"\bbenchmarks\.([a-z_]+)", text)) <= benchmarks


def test_the_templates_link_to_pages_and_anchors_that_exist():
    templates = "".join(path.read_text("utf-8") for path in ROOT.glob("templates/**/*.html"))
    links = re.findall(r"""url ['"]docs['"] ['"]([\w-]+)['"] %}(?:#([\w-]+))?""", templates)
    assert ("hosting", "watching-it") in links
    for name, anchor in links:
        assert name in manual.PAGES
        assert not anchor or anchor in anchors(name), (name, anchor)


def test_the_readme_groups_the_pages_as_the_site_does():
    tables = re.findall(r"^\| ([\w ]+) \| \|\n((?:\|.*\n)+)", DOCS[0].read_text("utf-8"), re.M)
    listed = [(group, re.findall(r"\(docs/([\w-]+)\.md\)", rows)) for group, rows in tables]
    assert listed == list(manual.CONTENTS.items())
