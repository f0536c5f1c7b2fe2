"""Backups: what they keep, and what a damaged one or a failed restore does."""

import gzip
import io
import json
import subprocess

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.backups.file import Reader
from tests.support.processes import COMMAND, environment, pokeladder, site, until
from tests.support.releases import FIRST, assert_whole, home, succeed

BACKUP = FIRST.backup
LINES = gzip.decompress(BACKUP.read_bytes()).splitlines(keepends=True)


def refusal(*arguments, env):
    done = pokeladder(*arguments, env=env)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def tables_in(path):
    with path.open("rb") as file:
        return {
            table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows]
            for table in Reader(file).tables()
        }


def edited(old, new):
    whole = b"".join(LINES)
    assert old in whole
    return gzip.compress(whole.replace(old, new, 1))


def flipped(place):
    content = bytearray(BACKUP.read_bytes())
    content[place] ^= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a file that `pokeladder backup` wrote"),
        (b"SQLite format 3\0", "not a file that `pokeladder backup` wrote"),
        (BACKUP.read_bytes()[:40], "damaged"),
        (BACKUP.read_bytes()[:-3], "cut short"),
        (gzip.compress(b"".join(LINES[:-1])), "cut short"),
        (gzip.compress(b"".join(LINES[:-3] + LINES[-1:])), "rows are missing"),
        (flipped(-6), "checksum"),
        (flipped(30_000), "damaged"),
        (BACKUP.read_bytes() * 2, "something follows its end"),
        (edited(b'_backup":1', b'_backup":2'), "later release"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_backup_is_called_so(content, words):
    with pytest.raises(UserError, match=words):
        for table in Reader(io.BytesIO(content)).tables():
            list(table.rows)


@pytest.mark.stack
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_failed_restore_changes_nothing(kind, new_database, tmp_path):
    env = new_database(kind)
    assert json.loads(succeed("restore", BACKUP, "--json", env=env))["rows"] > 100
    assert "not empty" in refusal("restore", BACKUP, env=env)
    succeed("shell", "-c", "User.objects.create_user('brock')", env=env)
    orphan = next(line for line in LINES if b'"misty"' in line)
    for content, words in [
        (flipped(-6), "damaged"),
        (edited(orphan, orphan.replace(b"[1,", b"[7,")), "refuses a row"),
        (edited(b'"0001_initial"', b'"9999_future"'), "later release"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert words in refusal("restore", tmp_path / "bad", "--replace", env=env)
    succeed("backup", tmp_path / "kept", env=env)
    assert {user["username"] for user in tables_in(tmp_path / "kept")["auth_user"]} == {
        *("misty", "brock")
    }
    succeed("restore", BACKUP, "--replace", env=env)
    assert_whole(FIRST, env)


@pytest.mark.stack
def test_a_running_ladder_moves_from_sqlite_to_postgresql_and_back(new_database, tmp_path):
    source, target = new_database("sqlite", "old"), new_database("postgresql")
    with site(source["POKELADDER_HOME"]) as running:
        until(lambda: running.board()["random"]["games"])
        succeed("backup", tmp_path / "live", env=source)
        assert "is playing" in refusal("restore", BACKUP, "--replace", env=source)
    live = tables_in(tmp_path / "live")
    rated = [game for game in live["ladder_game"] if game["number"]]
    assert len(rated) == live["ladder_ladder"][0]["games"] > 0
    assert (tmp_path / "live").stat().st_mode & 0o077 == 0
    assert "exists" in refusal("backup", tmp_path / "live", env=source)

    succeed("restore", tmp_path / "live", env=target)
    back = new_database("sqlite", "back")
    with subprocess.Popen(
        [*COMMAND, "backup", "-"], env=environment(target), stdout=subprocess.PIPE
    ) as pipe:
        subprocess.run(
            [*COMMAND, "restore", "-"], env=environment(back), stdin=pipe.stdout, check=True
        )
    succeed("backup", tmp_path / "again", env=back)
    assert comparable(tables_in(tmp_path / "again")) == comparable(live)


def comparable(tables):
    """PostgreSQL reorders rows, and the keys of JSON."""

    def value(cell):
        is_json = isinstance(cell, str) and cell[:1] in ("{", "[")
        return json.loads(cell) if is_json else cell

    return {
        name: sorted(json.dumps(list(map(value, row.values())), sort_keys=True) for row in rows)
        for name, rows in tables.items()
    }


@pytest.mark.stack
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_of_an_older_schema_misses_what_is_written_meanwhile(kind, new_database, tmp_path):
    env = new_database(kind)
    succeed("migrate", "ladder", "0001", env=env)
    script = f"""
from concurrent.futures import ThreadPoolExecutor
from django.db import connection
from pokeladder.ladder.backups.saving import back_up
def write(agent):
    columns = "name, name_key, bot, is_reference, url, signing_secret, games_at_once, version, "
    columns += "status, status_since, problem, findings"
    connection.cursor().execute(
        f"INSERT INTO ladder_agent ({{columns}}) VALUES "
        f"('{{agent}}', '{{agent}}', '', false, '', '', 1, '', 'ready', '2030-01-01', '', '[]')"
    )
write("before")
late = ["meanwhile"]
with open({str(tmp_path / "old")!r}, "wb") as file, ThreadPoolExecutor(1) as other:
    back_up(file, lambda: late and other.submit(write, late.pop()).result())
assert not late
"""
    succeed("shell", "-c", script, env=env)
    assert [agent["name"] for agent in tables_in(tmp_path / "old")["ladder_agent"]] == ["before"]
    elsewhere = env | home(tmp_path / "elsewhere", "another secret, with no provider key to lose")
    succeed("restore", tmp_path / "old", "--replace", env=elsewhere)
    script = "print(Agent.objects.get(is_reference=False), Ladder.objects.get().anchor)"
    assert succeed("shell", "-v0", "-c", script, env=elsewhere) == "before max-damage\n"


@pytest.mark.stack
def test_provider_keys_are_not_lost_to_another_secret_key_unasked(tmp_path):
    env = home(tmp_path, "another secret")
    assert "holds no ladder" in refusal("backup", tmp_path / "nothing", env=env)
    assert not [*tmp_path.glob("nothing"), *tmp_path.glob("*.partial")]
    assert "Cannot read" in refusal("restore", tmp_path / "nothing", env=env)
    assert "POKELADDER_SECRET_KEY" in refusal("restore", BACKUP, env=env)
    succeed("restore", BACKUP, "--ignore-secret-key", env=env)
    for secret in (FIRST.shown["secret_key"], FIRST.shown["provider_key"]):
        assert secret.encode() not in b"".join(LINES)
