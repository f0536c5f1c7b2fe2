"""The rungs on a ladder. Results here are written, not played."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from django.db.models import Q

from benchmarks import newcomer, scheduling
from benchmarks.worlds import World
from pokeladder.battle.base.errors import UserError
from pokeladder.bots.reference import NEIGHBOURS, QUICK_BOTS, RUNGS
from pokeladder.ladder.agents import registration
from pokeladder.ladder.models import Agent, Entrant, Match
from pokeladder.ladder.results.fitting import refit
from pokeladder.ladder.scheduling import budget, placement, planning
from pokeladder.ladder.scheduling.placement import open_ladder
from pokeladder.ladder.scheduling.planning import CALIBRATION_ROOM, plan_ladders
from tests.support.lanes import enter, fresh, set_rules
from tests.support.processes import LADDER


def rate_the_bots(ladder, games=50):
    """As if neighbours had played so many games, with just the expected results."""
    bots = {e.agent.bot: e for e in ladder.entrants.filter(agent__is_reference=True)}
    for pair in NEIGHBOURS:
        one, other = sorted((bots[name] for name in pair), key=lambda entrant: entrant.pk)
        gap = scheduling.RATINGS[other.agent.bot] - scheduling.RATINGS[one.agent.bot]
        wins = round(games / (1 + 10 ** (gap / 400)))
        totals = {"wins": wins, "losses": games - wins, "score_products": wins**2 / games / 2}
        ladder.pairs.update_or_create(defaults=totals, entrant=one, opponent=other)
    set_rules(ladder, revision=games)
    refit(fresh(ladder))


def between_bots():
    return Match.objects.filter(first__agent__is_reference=True, state="queued")


def take_away_the_rungs():
    Entrant.objects.filter(agent__bot__in=RUNGS).delete()
    Agent.objects.filter(bot__in=RUNGS).delete()


def test_the_benchmarks_model_the_ladders_defaults(ladder):
    assert scheduling.REFERENCE_MATCHES == placement.REFERENCE_MATCHES
    assert scheduling.REFERENCE_MATCHES == placement.COSTLY_BOTS_MATCHES
    assert scheduling.COSTLY_BOTS_ROOM == planning.COSTLY_BOTS_ROOM
    assert (ladder.target_margin, ladder.game_cap) == (scheduling.TARGET, scheduling.GAME_CAP)
    assert newcomer.GAMES_WITHOUT_A_CAP == budget.GAMES_WITHOUT_A_CAP


def test_after_placement_a_weak_entrant_meets_the_rungs_near_it(ladder, record):
    rate_the_bots(ladder)
    entrant = record(enter(ladder, "agent"), [True, False, False], 0.01)
    plan_ladders()
    met = Match.objects.filter(first=entrant, planned=True).values_list("second__agent__bot")
    assert met and set(met) <= {("blunder-80",), ("blunder-65",), ("blunder-50",)}


@pytest.mark.parametrize("release", ["played", "paused"])
def test_paid_games_wait_until_the_bots_have_rough_ratings(ladder, record, release):
    take_away_the_rungs()
    with patch.object(placement, "REFERENCE_MATCHES", placement.ROUGH_RATING_MATCHES + 1):
        open_ladder(ladder)
    paid = record(enter(ladder, "paid"), [True, False, False], 0.01)
    free = record(enter(ladder, "free"), [True, False, False], 0)
    planned = Match.objects.filter(planned=True)
    plan_ladders()
    assert planned.filter(first=free)
    assert not planned.filter(Q(first=paid) | Q(second=paid))
    if release == "played":
        between_bots().filter(deal__lt=placement.ROUGH_RATING_MATCHES).delete()
    else:
        Entrant.objects.filter(agent__bot__in=[*RUNGS, "heuristic", "minimax"]).update(paused=True)
    plan_ladders()
    assert planned.filter(first=paid)


def test_the_bots_play_on_only_while_that_saves_somebody_games(ladder, record):
    rate_the_bots(ladder)
    plan_ladders()
    assert not Match.objects.exists()
    # It has stopped for want of a cap, and its rating still gains.
    record(enter(ladder, "paid", matches=20), [True, False, False, False] * 5, 0.01)
    plan_ladders()
    plan_ladders()
    assert between_bots().filter(planned=True, lane="computing").count() == CALIBRATION_ROOM
    assert {match.second.agent.bot for match in between_bots()} <= set(QUICK_BOTS)
    between_bots().delete()
    rate_the_bots(ladder, 5000)
    plan_ladders()
    assert not between_bots()


def test_a_free_entrant_far_from_the_anchor_gains_from_the_rungs_too():
    world = World(np.append(scheduling.BOTS, 1200), np.random.default_rng(0))
    *_, (games, _) = scheduling.ladder(world, paid=False)
    # Against the anchor alone it would take about 370.
    assert games < 250
    # For a paid entrant they would play about 10,000.
    assert scheduling.bots_games(world) < 4000


def test_the_bots_stop_if_their_matches_keep_going_void(ladder, record):
    rate_the_bots(ladder)
    record(enter(ladder, "paid", matches=20), [True, False, False, False] * 5, 0.01)
    plan_ladders()
    assert between_bots().update(state="void")
    plan_ladders()
    assert not between_bots()


def test_they_hold_no_rank_and_are_folded_away(ladder, record, client):
    rate_the_bots(ladder)
    entrant = record(enter(ladder, "agent"), [True, False, False], 0.01)
    rows = client.get(f"/{LADDER}/leaderboard").json()["entrants"]
    assert {row["name"] for row in rows if row["rung"] and row["reference"]} == set(RUNGS)
    assert [(row["name"], row["rank"]) for row in rows if row["rank"]] == [("agent", 1)]
    before, folded, after = re.split("</?details", client.get(ladder.get_absolute_url()).text)
    assert all(f">{rung}<" in folded and rung not in before + after for rung in RUNGS)
    assert not folded.partition(">")[0].count("open")
    assert "blunder" not in client.get(entrant.get_absolute_url()).text

    rung = ladder.entrants.get(agent__bot="blunder-50")
    assert "blunder-50" in client.get(rung.get_absolute_url()).text
    set_rules(ladder, anchor=rung)
    assert "blunder-50" in client.get(ladder.get_absolute_url()).text.partition("<details")[0]


def test_every_bots_page_links_to_a_heading_on_how_it_plays(ladder, client):
    for bot in ladder.entrants.all():
        page = client.get(bot.get_absolute_url()).text
        path, heading = re.search('href="(.*)#(.*)">How it plays', page).groups()
        assert f'id="{heading}"' in client.get(path).text


def test_an_older_ladder_gains_them_and_a_half_done_placement_ends_at_40_games(ladder, record):
    take_away_the_rungs()
    entrant = record(enter(ladder, "agent", matches=20), [True, False] * 4, 0.01)
    before = list(Match.objects.order_by("pk").values())
    with patch.object(placement, "REFERENCE_MATCHES", 1):
        open_ladder(ladder)
    assert set(RUNGS) <= {e.agent.name for e in ladder.entrants.all()}
    assert between_bots().count() == len(NEIGHBOURS)
    assert list(Match.objects.filter(first=entrant).order_by("pk").values()) == before
    record(entrant, [True, False] * 6, 0.01)
    plan_ladders()
    assert Match.objects.filter(first=entrant).count() == 20


@pytest.mark.parametrize("renamed", [False, True])
def test_an_agent_that_had_a_rungs_name_keeps_it(ladder, record, renamed):
    take_away_the_rungs()
    with patch.object(registration, "RESERVED_NAMES", ()):
        agent = record(enter(ladder, "Glance"), [True]).agent
    if renamed:
        registration.change(agent, {"name": "peek"})
    for _ in range(2):
        open_ladder(ladder)
    assert ladder.entrants.get(agent__bot="glance").agent.name == "glance [bot]"
    assert (fresh(agent).name, fresh(agent).bot) == ("peek" if renamed else "Glance", "")
    if not renamed:
        # As its owner's form and `register` do, before any change.
        assert registration.clean_name("Glance") == "Glance"
    for name in ("glance", "blunder-50", "glance [bot]"):
        with pytest.raises(UserError):
            registration.register(name, [ladder])
