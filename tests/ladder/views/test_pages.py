"""The leaderboard, entrant, replay and manual pages."""

import json
import re
import zlib
from dataclasses import replace
from html import unescape

import jsonschema
import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.bots.remote.protocol import decide_message, schemas
from pokeladder.files.archives import read_logs
from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Game, Match
from pokeladder.ladder.replays.frames import replay
from pokeladder.ladder.results.totals import Played, store_games
from pokeladder.ladder.web import manual
from pokeladder.worker.queue import claims
from tests.support.games import Script, play, pokemon, team
from tests.support.lanes import enter
from tests.support.processes import ROOT

MARKUP = "<script>alert(1)</script>"


def names(page):
    return re.findall(
        r'class="name" href="/entrants/\d+/">([^<]+)', page.partition('class="charts"')[0]
    )


def chart(page, name):
    return json.loads(unescape(re.search(rf'data-chart="{name}" data-values="([^"]+)"', page)[1]))


def test_the_board_sorts_by_any_column_and_charts_its_frontier(ladder, record, client):
    record(enter(ladder, "cheap"), [False, False, True], 0.001)
    record(enter(ladder, "strong"), [True] * 3, 0.1)
    record(enter(ladder, "neither"), [False] * 3, 0.01)
    record(enter(ladder, "unknown"), [True] * 3)
    cheapest, dearest = (client.get(f"/?sort={way}cost_per_game_usd").text for way in ("", "-"))
    assert names(cheapest)[:3] == names(dearest)[2::-1] == ["cheap", "neither", "strong"]
    assert names(client.get("/?sort=nonsense").text) == names(client.get("/").text)
    frontier = {point["name"]: point["frontier"] for point in chart(cheapest, "cost")["points"]}
    assert frontier == {"cheap": True, "neither": False, "strong": True}


def test_an_entrants_page_has_its_history_versions_filters_and_logs(
    ladder, record, client, tmp_path
):
    entrant = enter(ladder, "agent", version="1")
    for won in (True, False, True):
        record(entrant, [won])
    lifecycle.record_hello(entrant.agent_id, MARKUP)
    url = entrant.get_absolute_url()
    page = client.get(url).text
    # Its first match did not join it to the anchor.
    assert [point["x"] for point in chart(page, "history")["points"]] == [4, 6]
    assert sum(chart(page, "latencies")["shares"]) == pytest.approx(100)
    assert "&lt;script&gt;" in page and MARKUP not in page

    def listed(**query):
        return client.get(url, query).text.count(">Replay</a>")

    anchor = ladder.anchor_id
    assert [listed(), listed(result="win"), listed(result="draw"), listed(opponent="x")] == [
        6,
        4,
        0,
        6,
    ]
    assert [listed(opponent=anchor, result=result) for result in ("win", "loss")] == [0, 2]
    (tmp_path / "all.jsonl").write_bytes(
        b"".join(client.get(f"{url}games.jsonl").streaming_content)
    )
    assert len([entry for entry in read_logs(tmp_path / "all.jsonl") if entry.log]) == 6


def test_only_its_owner_pauses_resumes_and_retires_an_entrant(ladder, owner, outsider, client):
    entrant = enter(ladder, "agent", owner=owner)

    def do(action):
        page = client.post(f"{entrant.get_absolute_url()}control/", {"do": action}, follow=True)
        return page, claims.claimable(Match.Lane.WAITING).exists()

    client.force_login(outsider)
    assert do("retire")[0].status_code == 404
    client.force_login(owner)
    for action, says, plays in [
        ("pause", "Its owner has paused it", False),
        ("resume", "placement matches to go", True),
        ("retire", "Its owner has retired it", False),
        ("resume", "Its owner has retired it", False),
    ]:
        page, claimable = do(action)
        assert (says in page.text, claimable) == (True, plays)


@pytest.fixture
def game(ladder, record):
    """A real game, in which p1's first decision is an autopilot and its second has much to show."""
    entrant = record(enter(ladder, "agent"), [True])
    game = Game.objects.get(p1=entrant)
    log = parse_log(game.log_json)
    first, second = [place for place, d in enumerate(log.decisions) if d.side == "p1"][:2]
    log.decisions[first] = replace(log.decisions[first], source="autopilot", cause="timeout")
    weights = {"move 1": 1e308, "move 2": 1e308}
    log.decisions[second] = replace(log.decisions[second], thought=MARKUP, weights=weights)
    game.compressed_log = zlib.compress(dump_log(log))
    game.save()
    return game


def test_a_replay_opens_at_a_turn_from_either_side_and_keeps_text_as_text(game, client):
    url, log = game.get_absolute_url(), parse_log(game.log_json)
    assert "autopilot for no answer in time" in client.get(url).text
    thinking = next(d.turn for d in log.decisions if d.thought)
    both, own, other = (
        client.get(url, {"turn": thinking, "view": view}) for view in ("", "p1", "p2")
    )
    assert (
        "&lt;script&gt;" in both.text and MARKUP not in both.text and both.text.count(">50%<") >= 2
    )
    assert "default-src 'none'" in both.headers["Content-Security-Policy"]
    benches = [
        [len(seat.bench) for _, seat in page.context["seats"]] for page in (both, own, other)
    ]
    assert benches[0] == [5, 5] and benches[1][0] < 5 == benches[1][1] and benches[2][0] < 5
    assert "Both teams" in other.text and "&lt;script&gt;" not in other.text
    assert client.get(url, {"turn": 7}).context["frame"].turn == 7
    frames = replay(bytes(game.compressed_log), ("", "random"))[1]
    step = next(n for n in range(1, len(frames)) if frames[n].turn == frames[n - 1].turn)
    link = re.search(r'class="now"\s+href="([^"]+)"', client.get(url, {"step": step}).text)[1]
    assert client.get(link).context["step"] == step
    end = client.get(url, {"turn": 999, "step": "x"}).context
    (_, loser), (_, winner) = end["seats"]
    assert all(pokemon.fainted for pokemon in loser.active + loser.bench)
    assert (len(winner.active + winner.bench), end["outcome"]) == (6, "agent won.")
    assert "fainted" in " ".join(end["last_turn"])
    assert [choice.decision for frame in frames for choice in frame.choices] == log.decisions


async def test_a_winner_still_in_disguise_is_itself_at_the_end(simulator):
    zoroark = team(pokemon("Zoroark", "darkpulse", "Illusion"), pokemon("Blissey", "pound"))
    log = await play(simulator, Script(), Script(), (zoroark, pokemon("Abra", "splash", level=5)))
    own = replay(zlib.compress(dump_log(log)), ("", ""))[1][-1].states["p1"].own
    assert [pokemon.species for pokemon in own.active + own.bench] == ["Zoroark", "Blissey"]


def test_showdowns_viewer_gets_the_whole_log_with_the_players_names(game, client):
    page = client.get(f"{game.get_absolute_url()}showdown.html").text
    lines = (
        re.search(r'battle-log-data">(.*?)</script>', page, re.S)[1].replace("\\/", "/").split("\n")
    )
    logged = parse_log(game.log_json).log
    changed = [line for line, was in zip(lines, logged, strict=True) if line != was]
    assert changed == ["|player|p1|agent||", "|player|p2|random||", "|win|agent"]


def test_each_autopilot_has_a_link_in_new_games_and_in_old_ones(transactional_db, game, client):
    def links():
        page = client.get(game.p1.get_absolute_url()).text
        listing = client.get(re.search(r'href="([^"]+)">\d for no answer', page)[1]).text
        return re.findall(r'href="(/games/[^"]+)"', listing)

    log = parse_log(game.log_json)
    again = Match.objects.create(ladder=game.ladder, first=game.p1, second=game.p2, deal=99)
    clean = replace(log, game_id=f"{again.key}-2", decisions=[])
    store_games([Played(again, 1, replace(log, game_id=f"{again.key}-1")), Played(again, 2, clean)])
    assert links() == [f"/games/{again.key}-1/?turn=1&amp;fault"]
    MigrationExecutor(connection).migrate([("ladder", "0004_models")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("ladder"))
    assert set(links()) == {f"/games/{id}/?turn=1&amp;fault" for id in (game.id, f"{again.key}-1")}


def test_every_doc_is_a_page_whose_links_lead_somewhere(db, client):
    assert sorted(manual.PAGES) == sorted(path.stem for path in (ROOT / "docs").glob("*.md"))
    pages = {name: client.get(f"/docs/{name}/").text for name in manual.PAGES}
    for name, page in pages.items():
        assert " style=" not in page
        for target, fragment in re.findall(r'href="(?:\.\./([\w./-]+))?(?:#([\w-]+))?"', page):
            if target.startswith("files/"):
                assert client.get(f"/docs/{target}").status_code == 200
            else:
                linked = pages[target.rstrip("/") or name]
                assert not fragment or f'id="{fragment}"' in linked, (name, target, fragment)
    assert "HTTPServer" in pages["protocol"] and "files/decide.schema.json" in pages["protocol"]
    assert client.get("/docs/").url == f"{manual.PAGES[0]}/"


async def test_the_published_schemas_are_current_and_fit_a_real_exchange(simulator):
    published = {n: json.loads((ROOT / f"docs/{n}.schema.json").read_bytes()) for n in schemas()}
    assert published == schemas()
    script = Script()
    await play(simulator, script, "random", turn_cap=3)
    message = decide_message(script.seen[-1])
    assert message.keys() == published["decide"]["properties"].keys() - {"talk", "set"}
    jsonschema.validate(message, published["decide"])
    jsonschema.validate({"action": "move 1", "usage": {"cost_usd": 0}}, published["answer"])
