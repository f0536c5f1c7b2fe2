"""Every reader of users' files refuses what is past its limit, and says so."""

import gzip
import json
import zipfile
from dataclasses import replace

import pytest

from pokeladder.battle.base import bounded
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.rules import teams
from pokeladder.bots.models.files import read_model_file
from pokeladder.files import archives, result_tables
from pokeladder.files.archives import read_logs
from pokeladder.files.result_tables import read_table
from pokeladder.files.study_folder import StudyFolder
from pokeladder.series.situation_runs import read_run
from tests.support.processes import ROOT, pokeladder
from tests.support.scarcity import pokeladder_under

MB = 2**20
HEADER = b"player_a,player_b,winner,match,game\n"


def sparse(path, megabytes=3000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(megabytes * MB)
    return path


def bundle(path, long=None, megabytes=65, method=zipfile.ZIP_DEFLATED, games=b""):
    members = {"ladder.json": b"{}", "results.csv": HEADER, "games.jsonl": games}
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            with archive.open(name, "w") as member:
                member.writelines([b"x" * MB] * megabytes if name == long else [content])
    return path


def problems(path):
    return [entry.problem for entry in read_logs(path, whole=False)]


@pytest.mark.parametrize(
    ("name", "read", "limit"),
    [
        ("table.csv", read_table, "256 MB"),
        ("model.toml", read_model_file, "1 MB"),
        ("run.json", read_run, "32 MB"),
        ("settings.json", lambda path: StudyFolder(path.parent).settings(), "1 MB"),
        ("under-way/g.journal", lambda p: StudyFolder(p.parents[1]).journal("g"), "64 MB"),
        ("games/00001-x.json", lambda p: [*StudyFolder(p.parents[1]).games()], "64 MB"),
    ],
)
def test_a_huge_file_is_refused_by_name(tmp_path, name, read, limit):
    with pytest.raises(UserError, match=f"{name}: it is over {limit}, the limit for"):
        read(sparse(tmp_path / name))


@pytest.mark.parametrize("name", ["log.json", "logs.jsonl", "ladder.json"])
def test_a_huge_log_is_a_problem(tmp_path, name):
    path = sparse(tmp_path / name)
    if name == "ladder.json":
        path = tmp_path
        (path / "results.csv").touch(), (path / "games.jsonl").touch()
    (problem,) = problems(path)
    assert "is over 64 MB" in problem


@pytest.mark.parametrize(
    ("member", "named"),
    [("ladder.json", "ladder.json"), ("results.csv", "results.csv"), ("games.jsonl", "game log")],
)
def test_each_member_of_a_bundle_has_a_limit(tmp_path, member, named):
    (problem,) = problems(bundle(tmp_path / "b.zip", member))
    assert "is over" in problem and named in problem


def test_a_zip_is_not_unpacked_or_listed_without_bounds(tmp_path):
    assert "unzip it first" in problems(bundle(tmp_path / "b.zip", method=zipfile.ZIP_BZIP2))[0]
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(80):
            archive.writestr(f"{number:060000}", b"")
    assert "a zip's list of its files" in problems(tmp_path / "many.zip")[0]


def test_json_is_bounded_by_its_values_and_not_by_what_its_strings_hold(tmp_path, real_games):
    log, path = real_games["p1"], tmp_path / "log.json"
    path.write_bytes(b"[" + b"{}," * bounded.MOST_JSON_NESTS + b"{}]")
    assert "arrays and objects" in problems(path)[0]
    wordy = replace(log.decisions[0], thought='{",\\' * bounded.MOST_JSON_NESTS * 2)
    path.write_bytes(dump_log(replace(log, decisions=[wordy])))
    assert problems(path) == [None]


def test_folders_are_bounded_and_a_link_back_is_not_followed(tmp_path, real_games, monkeypatch):
    (tmp_path / "log.json").write_bytes(dump_log(real_games["p1"]))
    for name in ("here", "again"):
        (tmp_path / name).symlink_to(tmp_path)
    assert problems(tmp_path) == [None]
    monkeypatch.setattr(archives, "MOST_IN_A_FOLDER", 2)
    assert "over 2 files" in problems(tmp_path)[0]
    monkeypatch.setattr(teams, "MOST_IN_A_FOLDER", 2)
    with pytest.raises(UserError, match="over 2 files"):
        teams.read_team_files([tmp_path])


def test_team_files_have_a_limit_together(tmp_path):
    for number in range(9):
        sparse(tmp_path / f"{number}.txt")
    with pytest.raises(UserError, match="over 32 MB, the limit for all the team files"):
        teams.read_team_files([tmp_path])


@pytest.mark.parametrize(
    ("rows", "told"),
    [
        (b"\n" * result_tables.MOST_LINES, "over 4,000,000 lines"),
        (b"," * 2 * MB, "a line of it is over 1 MB"),
        (b"".join(b"a,%d,a\n" % number for number in range(5000)), "the most is 5,000"),
    ],
    ids=["lines", "line", "players"],
)
def test_a_table_is_bounded_in_each_direction(tmp_path, rows, told):
    (tmp_path / "t.csv").write_bytes(HEADER + rows)
    with pytest.raises(UserError, match=told):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_long_table_in_utf_16_is_read_whole(tmp_path, encoding):
    text = "player_a,player_b,winner\r\n" + "上😀é,bob,上😀é\r\n" * 40_000
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "t.csv").players == ["上😀é"] * 40_000


@pytest.mark.stack
def test_verify_does_not_list_problems_without_end(tmp_path):
    (tmp_path / "logs.jsonl").write_bytes(b"x\n" * 5000)
    done = pokeladder("verify", tmp_path / "logs.jsonl", "--json")
    assert len(json.loads(done.stdout)["problems"]) == 1000
    assert "The rest was not checked" in done.stderr


@pytest.mark.stack
def test_the_commands_refuse_within_a_gigabyte(tmp_path):
    def refusal(*arguments, **options):
        env = {"POKELADDER_HOME": tmp_path / "home"}
        done = pokeladder_under("RLIMIT_DATA", 2**30, *arguments, env=env, **options)
        assert done.returncode == 1
        return done.stderr

    assert "over 64 MB" in refusal("verify", bundle(tmp_path / "b.zip", "games.jsonl", 600))
    with gzip.open(ROOT / "tests/fixtures/first-release.backup") as sound:
        beginning = [sound.readline(), sound.readline()]
    with gzip.open(tmp_path / "long.backup", "wb", 1) as backup:
        backup.writelines([*beginning, *[b"x" * MB] * 600])
    assert "over 100 MB" in refusal("restore", tmp_path / "long.backup", "--ignore-secret-key")
    table = sparse(tmp_path / "film.mkv")
    assert "over 256 MB" in refusal("rate", table)
    with table.open("rb") as piped:
        assert "over 256 MB" in refusal("rate", "-", stdin=piped)
