import json
from dataclasses import replace

import pytest

from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.replaying import misrecorded
from pokeladder.battle.records.verify import verify_log
from pokeladder.files.archives import read_logs
from tests.support.games import play


@pytest.fixture(scope="module")
async def saved(simulator):
    return dump_log(await play(simulator, "max-damage", "random"))


def other_move(choice):
    return choice[:-1] + ("2" if choice.endswith("1") else "1")


def edit(*path, to):
    def apply(log):
        for key in path[:-1]:
            log = log[key]
        log[path[-1]] = to(log[path[-1]]) if callable(to) else to

    return apply


ALTERATIONS = {
    "winner": (edit("winner", to="p2"), "its winner is p2, but the replay gives p1"),
    "turns": (edit("turns", to=1), "states 1 turns"),
    "end": (edit("end", to="forfeit"), "its end is 'forfeit'"),
    "choice": (edit("input_log", 3, to=other_move), "but the replay gives"),
    "seed": (edit("input_log", 0, to=lambda line: line.replace("m,", "m,0")[:-3] + '"}'), "replay"),
    "event": (edit("log", 30, to="|-crit|p1a: Mew"), "line 31 of its log"),
    "decision": (edit("decisions", 0, "action", to=other_move), "p1's decisions"),
    "cut short": (edit("input_log", to=lambda lines: lines[:-2]), "the replay gives None"),
    "emptied": (edit("input_log", to=[]), "cut short"),
    "extended": (edit("input_log", to=lambda lines: [*lines, ">p1 move 1"]), "refuses"),
    "rules": (edit("rules", "turn_cap", to=9), "fingerprint"),
    "engine": (edit("engine", to="0.9.0"), "played on Showdown 0.9.0"),
    "command": (edit("input_log", 3, to=">eval 1 + 1"), "line 4 of its input log"),
    "hidden command": (edit("input_log", 3, to=">p1 move 1\n>eval 1"), "line 4 of its input log"),
    "option": (
        edit("input_log", 0, to=lambda s: s[:-1] + ', "debug": "1"}'),
        "line 1 of its input",
    ),
}


@pytest.mark.parametrize(("alter", "named"), ALTERATIONS.values(), ids=ALTERATIONS)
async def test_an_alteration_is_caught_and_named(simulator, saved, alter, named):
    log = json.loads(saved)
    alter(log)
    altered = parse_log(json.dumps(log).encode())
    assert named in (problem := await verify_log(simulator, altered))
    assert await verify_log(simulator, altered, in_full=True) == problem


async def test_a_sound_game_is_replayed_once(simulator, saved, monkeypatch):
    log, written, write = parse_log(saved), [], simulator.write
    monkeypatch.setattr(simulator, "write", lambda t, new: written.extend(new) or write(t, new))
    assert await verify_log(simulator, log, in_full=True) is None
    assert written == log.input_log


async def test_a_decision_that_is_invented_or_relabelled_is_caught(simulator, saved):
    log = parse_log(saved)
    first = log.decisions[0]
    invented = [replace(first, refused="trapped"), *log.decisions]
    relabelled = [replace(first, source="forced"), *log.decisions[1:]]
    assert await misrecorded(simulator, log) is None
    for decisions in (invented, relabelled):
        assert "do not fit" in await verify_log(
            simulator, replace(log, decisions=decisions), in_full=True
        )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_reads_however_it_was_saved(saved, tmp_path, encoding):
    pretty = json.dumps(json.loads(saved), indent=2, ensure_ascii=False)
    (tmp_path / "GAME.JSON").write_text(pretty, encoding, newline="\r\n")
    (tmp_path / "._GAME.json").write_bytes(b"\0")
    assert [entry.log for entry in read_logs(tmp_path)] == [parse_log(saved)]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "not JSON"),
        (b"[]", "not a game log"),
        (b'{"schema": 2}', "schema"),
        (b"PK\3\4", "zip"),
    ],
)
def test_what_is_not_a_log_is_named(tmp_path, content, named):
    (tmp_path / "game.json").write_bytes(content)
    (entry,) = read_logs(tmp_path / "game.json")
    assert named in entry.problem
