"""What earlier releases stored, and what they showed of it.

Each release made its files in tests/fixtures by playing. Never remake them: they stand for files
that users have. The .sql.gz is a database, the .backup is what `backup` wrote of it, and the .json
is what that release showed.

first-release is commit 386497f: bots, an endpoint, a model with a key, a waiting game, a void match
and a visitor's game.

second-release is commit 847b980, killed in mid-play. It has all of those, and a 2v2 team, a pool,
other clocks, and journals under way for a model, the team, a visitor and a run of the situations.
Its .zip holds the pool, bundles, experiment folders and runs' files. Its .json also has what came
of each unfinished thing when that release took it up again. second-release-bo3.json is the log of
a best-of-three format, which it played as single games.
"""

import gzip
import json
import sqlite3
import zlib
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from pokeladder.bots.reference import RUNGS
from tests.support.cast import Server
from tests.support.processes import LADDER, ROOT, pokeladder, until
from tests.support.providers import Provider

FIXTURES = ROOT / "tests/fixtures"


class Release:
    def __init__(self, name):
        self.name = name
        self.backup = FIXTURES / f"{name}.backup"
        self.shown = json.loads((FIXTURES / f"{name}.json").read_text())

    def database(self, path=":memory:"):
        database = sqlite3.connect(path)
        dump = gzip.decompress((FIXTURES / f"{self.name}.sql.gz").read_bytes())
        database.executescript(dump.decode())
        return closing(database)


FIRST, SECOND = RELEASES = Release("first-release"), Release("second-release")


def home(folder, secret_key=FIRST.shown["secret_key"], **env):
    folder.mkdir(exist_ok=True)
    (folder / "secret-key").write_text(secret_key)
    return {"POKELADDER_HOME": folder, **env}


def succeed(*arguments, env=None):
    done = pokeladder(*arguments, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def differences(shown, found, path=""):
    """Fields may have been added, and a number may differ in its last digits."""
    if isinstance(shown, dict) and isinstance(found, dict):
        parts = [(key, value, found.get(key, "missing")) for key, value in shown.items()]
    elif isinstance(shown, list) and isinstance(found, list) and len(shown) == len(found):
        parts = zip(range(len(shown)), shown, found, strict=True)
    else:
        wanted = pytest.approx(shown, abs=1e-6) if isinstance(shown, float) else shown
        return [] if found == wanted else [f"{path} was {shown!r}, and is {found!r}"]
    return [line for key, was, now in parts for line in differences(was, now, f"{path}/{key}")]


LOOK_AROUND = """
import json, os
from django.contrib.auth import authenticate
from django.test import Client
from pokeladder.ladder.accounts.tokens import owner_of
from pokeladder.ladder.agents.keys import unseal
from pokeladder.server.startup import open_site
open_site()
wanted = json.loads(os.environ["WANTED"])
client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {wanted['token']}"})
rows = [*Entrant.objects.all(), *Exhibition.objects.all(), *Ladder.objects.all()]
pages = [*wanted["pages"], *(row.get_absolute_url() for row in rows)]
backend = Backend.objects.get()
def log(game):
    response = client.get(f"/api/v1/games/{game.pk}/log")
    return response.json() if response.status_code == 200 else response.status_code
print(json.dumps({
    "api": {route: client.get(route).json() for route in wanted["routes"]},
    "broken_pages": [page for page in pages if client.get(page).status_code != 200],
    "boards": {row.slug: client.get(row.get_absolute_url()).text for row in Ladder.objects.all()},
    "games": {game.pk: [game.ended_at.isoformat(), log(game)] for game in Game.objects.all()},
    "states": dict(Match.objects.values_list("key", "state")),
    "journal": list(JournalEntry.objects.order_by("pk").values_list("outcome", flat=True)),
    "owners": [str(authenticate(username="misty", password=wanted["password"])),
               str(owner_of(wanted["token"]))],
    "provider_key": unseal(backend.sealed_key, backend.spec.base_url),
    "new_user": User.objects.create_user(os.urandom(4).hex()).pk,
}))
"""


def without_rungs(api):
    """They have joined every ladder since, and so its board and each entrant's matchups."""
    rungs = {row["id"] for body in api.values() for row in body.get("entrants", ()) if row["rung"]}
    lists = {"entrants": "id", "matchups": "opponent"}
    return {
        route: body
        | {
            name: [row for row in body[name] if row[key] not in rungs]
            for name, key in lists.items()
            if name in body
        }
        for route, body in api.items()
    }


def assert_whole(release, env):
    shown = release.shown
    api, board = shown.get("api", {}), f"/{LADDER}/leaderboard"
    wanted = {"routes": [board, *api], "pages": shown.get("pages", [])}
    wanted |= {name: shown[name] for name in ("token", "password")}
    script = ["shell", "-v0", "-c", LOOK_AROUND]
    found = json.loads(succeed(*script, env=env | {"WANTED": json.dumps(wanted)}))
    rungs = {row["name"]: row["games"] for row in found["api"][board]["entrants"] if row["rung"]}
    assert rungs == dict.fromkeys(RUNGS, 0)
    assert not (changed := differences(api, without_rungs(found["api"]))), changed
    # Of the first release only these were kept, and bots have joined since.
    entrants = {row["name"]: row for row in found["api"][board]["entrants"]}
    for name, figures in shown.get("entrants", {}).items():
        assert {figure: entrants[name][figure] for figure in figures} == figures
    assert found["broken_pages"] == []
    with release.database() as database:
        games, states, journal, ratings = (
            database.execute(f"SELECT {query}").fetchall()
            for query in (
                "id, number, ended_at, compressed_log FROM ladder_game",
                "key, state FROM ladder_match",
                "outcome FROM ladder_journalentry ORDER BY id",
                "slug, rating FROM ladder_entrant JOIN ladder_ladder l ON l.id = ladder_id",
            )
        )
    assert all(f"{rating:.0f}" in found["boards"][slug] for slug, rating in ratings if rating)
    # A game has no number, and stays secret, until its whole match has ended.
    assert found["games"] == {
        game: [f"{at.replace(' ', 'T')}+00:00", json.loads(zlib.decompress(log)) if number else 404]
        for game, number, at, log in games
    }
    assert found["journal"] == [outcome for (outcome,) in journal]
    assert differences(dict(states), found["states"]) == []
    assert {"finished", "void", "waiting"} <= set(found["states"].values())
    assert (found["owners"], found["provider_key"]) == (["misty"] * 2, shown["provider_key"])
    assert found["new_user"] > 1


def checksum(value):
    return zlib.crc32(json.dumps(value).encode())


def remembering(message):
    """Its choice turns on its memory, so a game that lost its journal would go another way."""
    count = message["memory"] or 0
    actions = message["actions"]
    plain = [a for a in actions if not any(p["kind"] == "switch" for p in a["parts"])] or actions
    answer = {
        "action": plain[count % len(plain)]["id"],
        "memory": count + 1,
        "thought": f"Décision {count}",
        "usage": {"input_tokens": 100, "output_tokens": 10, "cost_usd": 0.001},
    }
    return answer | ({"say": "À toi 🛡"} if (message.get("talk") or {}).get("can_say") else {})


@contextmanager
def second_releases_agents():
    """Two endpoints and a provider, at the loopback ports that its files name."""
    hello = {"version": "1.0"}
    servers = Server(remembering, hello), Server(remembering, hello), Provider()

    def has_started(server):
        # Another run of the tests may have the port for a while.
        with suppress(OSError):
            return stack.enter_context(server)

    with ExitStack() as stack:
        for port, server in enumerate(servers, 28471):
            server.port = port
            until(lambda server=server: has_started(server))
        yield servers


def decisions_asked(*endpoints):
    """By game."""
    return Counter(m["game_id"] for endpoint in endpoints for m in endpoint.received("decide"))
