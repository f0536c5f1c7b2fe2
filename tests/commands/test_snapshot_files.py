"""The parts of a snapshot that need no site: its folder, its names and its citation."""

import json
from dataclasses import replace
from datetime import date

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.log import LoggedPlayer, dump_log
from pokeladder.files.crossplay_folder import Manifest, Member
from pokeladder.files.publishing import PublicCrossplay
from pokeladder.files.snapshot_folder import MANIFEST, publish, sha256_of
from pokeladder.ladder.detached.citation import bibtex
from pokeladder.ladder.models import Ladder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_later_snapshot_replaces_only_what_the_earlier_wrote(tmp_path):
    out = write(tmp_path / "out", {".git/HEAD": "main"})
    publish(write(tmp_path / "a", {"index.html": "a", "games/1.js": "1", "games/2.js": "2"}), out)
    mine = {".git/HEAD": "main", "CNAME": "mine", "games/2.js": "edited"}
    publish(write(tmp_path / "b", {"index.html": "b"}), write(out, mine))
    assert read(out) == mine | {"index.html": "b"}


@pytest.mark.parametrize("mine", ["index.html", "new.html", "games"])
def test_a_users_file_in_the_way_stops_it_before_anything_changes(tmp_path, mine):
    out = tmp_path / "out"
    publish(write(tmp_path / "a", {"index.html": "a", "a.html": "a"}), out)
    before = read(write(out, {mine: "mine"}))
    later = write(
        tmp_path / "b", dict.fromkeys(["a.html", "index.html", "new.html", "games/1"], "b")
    )
    with pytest.raises(UserError, match=f"{mine} is not as a snapshot left it"):
        publish(later, out)
    assert read(out) == before


def test_a_folder_that_is_in_other_use_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds files and no snapshot"):
        publish(write(tmp_path / "a", {"index.html": "a"}), write(tmp_path / "out", {"x": "mine"}))


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    paper = write(tmp_path / "mine", {"paper.tex": "mine"}) / "paper.tex"
    listed = dict.fromkeys(["../mine/paper.tex", str(paper), "link/paper.tex"], (sha256_of(paper),))
    out = write(tmp_path / "out", {MANIFEST: json.dumps(listed)})
    (out / "link").symlink_to(paper.parent)
    publish(write(tmp_path / "a", {"index.html": "a"}), out)
    assert paper.read_text() == "mine"


def test_a_crossplays_names_lose_what_is_private_and_stay_apart(tmp_path, real_games):
    shown = {
        "endpoint-1": "endpoint-1",
        "http://10.0.0.7:9000/token": "endpoint-2",
        "showdown:/home/ash/run {url}": "program-1",
        "/home/ash/a/bot.py:Bot": "bot.py:Bot",
        "/home/ash/b/bot.py:Bot": "bot.py:Bot-2",
        "org/model": "org/model",
    }
    game, names = real_games["p1"], [*shown]
    decisions = [replace(d, usage=Usage("/home/ash/m.gguf")) for d in game.decisions]
    for match, number in [(0, 1), (1, 1), (0, 2)]:
        players = [LoggedPlayer("p1", names[1], None), LoggedPlayer("p2", names[3], None)]
        ids = {"game_id": f"m{match}-{number}", "match_id": f"m{match}"}
        log = replace(game, players=players, decisions=decisions, **ids)
        (tmp_path / f"{number}-{match}.json").write_bytes(dump_log(log))
    members = [Member(name, None, name) for name in names]
    public = PublicCrossplay(tmp_path, Manifest("", game.rules, members, names[2], ""))
    logs = list(public.logs())
    assert (public.names, public.anchor) == (shown, "program-1")
    assert ([log.game_id for log in logs], public.left_out) == (["m0-1", "m0-2"], 1)
    assert all(b"/home" not in dump_log(log) and b"10.0.0.7" not in dump_log(log) for log in logs)


def test_a_ladders_name_stays_text_in_bibtex():
    ladder = Ladder(slug="a_b", name="50% } \\input{x} #1\n@misc", games=4)
    entry = bibtex(ladder, date(2026, 3, 9), "ab" * 32)
    assert entry.startswith("@misc{pokeladder-a-b-abababab,\n")
    title = (
        r"50\% \textbraceright{} \textbackslash{}input\textbraceleft{}x\textbraceright{} \#1 @misc"
    )
    assert f"title = {{{{{title}}}}},\n" in entry
    assert "2026-03-09" in entry and "ab" * 32 in entry
