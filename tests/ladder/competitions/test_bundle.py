"""A competition that bots have really played: its bundle, its snapshot and what it holds back."""

import json
import re
import zipfile

import pytest
from django.test import Client
from django.urls import URLPattern, get_resolver

from pokeladder.battle.rules.rules import Rules
from pokeladder.files.archives import read_logs
from pokeladder.ladder.api.public import api
from pokeladder.ladder.forms.teams import pasted, read_teams
from pokeladder.ladder.models import Broadcast, Game, Match, TeamRecord
from tests.support.competitions import Cup
from tests.support.games import set_up
from tests.support.lanes import fresh, lane_running
from tests.support.own_teams import FURRET, PIKACHU
from tests.support.processes import pokeladder, until

pytestmark = pytest.mark.django_db(transaction=True)

DITTO = "Ditto\nAbility: Limber\nEVs: 4 HP\n- Transform\n"
SECRETS = re.compile("furret|pikachu|ditto|thunderbolt|body ?slam", re.IGNORECASE)


@pytest.fixture
async def own_teams(simulator):
    return await set_up(simulator, Rules("gen9ou", own_teams=True))


def play_to_the_knockout(monkeypatch, setup, **terms):
    cup = Cup(monkeypatch, setup=setup, **terms)
    for name, team in (("ash", PIKACHU), ("brock", FURRET), ("gary", DITTO)):
        cup.enter(name, teams={cup.ladder: read_teams(cup.ladder, pasted(team))})
    cup.lock()
    with lane_running(Match.Lane.COMPUTING) as with_upkeep_until:
        with_upkeep_until(lambda: not cup.unplayed())
    cup.close()
    return cup


def play_out(cup):
    with lane_running(Match.Lane.COMPUTING) as with_upkeep_until:
        with_upkeep_until(lambda: cup.row.stage == "ended")


def every_address(cup):
    """Each route of the site and the API, with every value that could name something of ours."""
    values = {
        "slug": ["cup"],
        "digest": TeamRecord.objects.values_list("digest", flat=True),
        "pk": [entrant.pk for entrant in cup.entrants.values()][:1],
        "id": [Game.objects.earliest("ended_at").pk, Game.objects.latest("ended_at").pk, 1],
        "key": Match.objects.values_list("key", flat=True),
        "number": [2],
    }
    values["id"] += values["pk"]
    routes = [str(p.pattern) for p in get_resolver().url_patterns if isinstance(p, URLPattern)]
    routes += [f"api/v1/{pattern.pattern}" for pattern in api.urls[0]]
    addresses = ["/" + r for r in routes if not r.startswith(("situations", "docs", "libraries"))]
    for name, each in values.items():
        addresses = [re.sub(rf"<(\w+:)?{name}>", str(v), a) for a in addresses for v in each]
    return sorted(address for address in set(addresses) if "<" not in address)


def telling(cup):
    found = set()
    for address in every_address(cup):
        response = Client().get(f"{address}?game=1")
        assert response.status_code < 500, address
        content = response.getvalue()
        if content.startswith(b"PK") or SECRETS.search(content.decode(errors="replace")):
            found.add(response.resolver_match.view_name)
    return found


@pytest.mark.stack
def test_no_route_tells_of_a_log_or_a_team_until_the_end(monkeypatch, own_teams):
    cup = play_to_the_knockout(monkeypatch, own_teams, holds_back=True, best_of=1)
    # With no upkeep meanwhile, only the first series is played.
    with lane_running(Match.Lane.COMPUTING):
        until(lambda: not cup.unplayed())
    Broadcast.objects.create(match=Match.objects.first(), number=1, turn=1, log="|poke|p1|Ditto|")
    assert telling(cup) == set()
    refused = Client().get(Game.objects.first().get_absolute_url())
    assert (refused.status_code, "held back" in refused.text) == (403, True)
    play_out(cup)
    assert telling(cup) >= {
        *("game", "showdown_file", "watch", "entrant", "entrant_logs", "teams", "team"),
        *("api:game_log", "api:entrant", "api:bundle", "api:competition_bundle"),
    }


def changed(change):
    def edit(folder):
        record = json.loads((folder / "competition.json").read_text())
        change(record)
        (folder / "competition.json").write_text(json.dumps(record))

    return edit


def lines(name, change):
    def edit(folder):
        (folder / name).write_text("".join(change((folder / name).read_text().splitlines(True))))

    return edit


def loser_of_the_final(record):
    return next(pk for pk in record["series"][-1]["entrants"] if pk != record["champion"])


def turn_the_final(record):
    final, loser = record["series"][-1], loser_of_the_final(record)
    for match in final["matches"]:
        match["winners"] = [loser, loser]
    wins = [2 * (pk == loser) for pk in final["entrants"]]
    final.update(wins=wins, draws=0, winner=loser, decided_by="games")
    record["champion"] = loser


def walk_over(record):
    winner, loser = (entry["id"] for entry in record["entrants"][:2])
    record["walkovers"].append({"winner": winner, "loser": loser, "games": 2})


FORGERIES = [
    (changed(lambda r: r.update(champion=loser_of_the_final(r))), "its games make"),
    (changed(lambda r: r["standings"].reverse()), "in place 1 of the standings"),
    (changed(lambda r: r["standings"][0].update(points=9)), "in place 1 of the standings"),
    (changed(turn_the_final), "has another result"),
    (changed(lambda r: r["series"][-1]["matches"].pop()), "no game of the bracket"),
    (changed(lambda r: r["terms"].update(best_of=99)), "is not decided"),
    (changed(lambda r: r["terms"].update(top=10**9)), "terms.top"),
    (changed(lambda r: r["entrants"].pop()), "is not among the entrants"),
    (changed(walk_over), "more than a round robin allows"),
    (changed(lambda r: r.update(method=2)), "upgrade"),
    (lines("knockout.jsonl", lambda all: all[:-2]), "has no log"),
    (lines("knockout.jsonl", lambda all: all + all[-2:]), "twice"),
    (lambda folder: (folder / "competition.json").unlink(), "it has no competition.json"),
]


def download(path):
    path.write_bytes(Client().get("/api/v1/competitions/cup/bundle").getvalue())
    return path


def test_the_bundle_gives_the_champion_again_and_shows_what_is_forged(
    monkeypatch, own_teams, tmp_path
):
    cup = play_to_the_knockout(monkeypatch, own_teams)
    assert Client().get("/api/v1/competitions/cup/bundle").status_code == 409
    play_out(cup)
    *games, verdict = read_logs(bundle := download(tmp_path / "cup.zip"))
    assert verdict.competition == cup.record and cup.record.champion
    assert [game.log.knockout for game in games] == [False] * 6 + [True] * (len(games) - 6)
    for number, (forge, expected) in enumerate(FORGERIES):
        zipfile.ZipFile(bundle).extractall(folder := tmp_path / str(number))
        forge(folder)
        assert expected in " ".join(entry.problem or "" for entry in read_logs(folder)), number


@pytest.mark.stack
def test_a_ladders_seeds_follow_from_its_bundle_and_stay_as_they_froze(
    monkeypatch, own_teams, tmp_path
):
    monkeypatch.setattr("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0)
    monkeypatch.setattr("pokeladder.worker.upkeep.plan_ladders", lambda: None)
    monkeypatch.setattr("pokeladder.worker.upkeep.rate_the_costly_bots", lambda: None)
    cup = play_to_the_knockout(monkeypatch, own_teams, qualifier="ladder", top=2)
    frozen = cup.record.standings
    play_out(cup)
    *_, verdict = read_logs(download(tmp_path / "cup.zip"))
    assert verdict.competition.standings == frozen
    board = Client().get("/api/v1/ladders/cup/leaderboard").json()["entrants"]
    lows = sorted((row["low"] for row in board if not row["reference"]), reverse=True)
    assert [row.score for row in frozen] == pytest.approx(lows, abs=0.01)


@pytest.fixture
async def sets(simulator):
    return await set_up(simulator, Rules("gen9championsvgc2026regmbbo3", turn_cap=30))


@pytest.mark.stack
def test_in_a_format_of_sets_a_series_counts_sets(monkeypatch, sets, tmp_path):
    cup = Cup(monkeypatch, setup=sets)
    strong = cup.enter("strong", bot="max-damage")
    cup.lock("weak")
    with lane_running(Match.Lane.COMPUTING) as with_upkeep_until:
        with_upkeep_until(lambda: not cup.unplayed())
    cup.close()
    play_out(cup)
    *games, verdict = read_logs(download(tmp_path / "cup.zip"))
    [final], logs = verdict.competition.series, [g.log for g in games if g.log.knockout]
    assert sum(log.set.over for log in logs) == 2 * len(final.matches) < len(logs)
    assert fresh(strong).knockout_games == len(logs)
    replay = re.search(r'href="(/games/[^"]+)', Client().get("/competitions/cup/series/1/").text)[1]
    assert (replay, Client().get(replay).status_code) == (f"/games/{logs[0].game_id}/", 200)


@pytest.mark.stack
def test_a_snapshot_has_the_rules_the_standings_the_bracket_and_replays(
    monkeypatch, own_teams, tmp_path
):
    cup = play_to_the_knockout(monkeypatch, own_teams)
    play_out(cup)
    bundle, out = download(tmp_path / "cup.zip"), tmp_path / "out"
    done = pokeladder("snapshot", bundle, "--out", out, "--replays", 1)
    assert done.returncode == 0, done.stderr
    assert (out / "bundle.zip").read_bytes() == bundle.read_bytes()
    assert 'href="competition.html"' in (out / "index.html").read_text()

    def words(page):
        return re.sub("<[^>]*>", " ", page[page.index("<h1>") : page.index("<footer>")]).split()

    live = Client().get("/competitions/cup/").text
    assert words((out / "competition.html").read_text()) == words(live)
    replays = re.findall(r'href="\.\./(games/[^"]+)"', (out / "series/3.html").read_text())
    assert replays and all("Knockout series" in (out / name).read_text() for name in replays)
