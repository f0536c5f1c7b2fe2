"""What is played after placement, and when it stops. Results here are written, not played."""

import subprocess
import sys
from collections import Counter

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test.utils import CaptureQueriesContext

from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match, Pair
from pokeladder.ladder.results.fitting import refit_stale_ladders
from pokeladder.ladder.scheduling.budget import allowances, record_spending, spent
from pokeladder.ladder.scheduling.planning import FIRST_FRESH_DEAL, plan_ladder, plan_ladders
from pokeladder.ladder.scheduling.progress import progress
from pokeladder.worker.queue import claims
from pokeladder.worker.queue.leases import MATCHES
from pokeladder.worker.upkeep import upkeep
from tests.support.lanes import enter, fresh, set_rules
from tests.support.processes import ROOT, environment, postgres_server

WAITING = Match.Lane.WAITING


@pytest.fixture
def placed(ladder, record):
    """An entrant that has won half of its placement, at this cost a decision."""

    def placed(name, cost=0, matches=8, **options):
        wins = ([True] * 4 + [False] * 4) * matches
        return fresh(record(enter(ladder, name, matches=matches, **options), wins[:matches], cost))

    return placed


def stopped(entrant):
    return progress(fresh(entrant.ladder))[entrant.pk].stopped


def waiting(entrant):
    return [m for m in Match.objects.filter(state="queued").order_by("pk") if entrant in m.entrants]


def test_a_free_entrant_plays_on_until_the_target_and_says_so(ladder, placed, record, client):
    set_rules(ladder, target_margin=190)
    entrant = placed("agent")
    assert client.get(f"/api/v1/entrants/{entrant.pk}").json()["forecast"]["dollars"] == 0
    assert "more games" in client.get(entrant.get_absolute_url()).text
    for turn in range(40):
        plan_ladders()
        if not (matches := waiting(entrant)):
            break
        assert stopped(entrant) is None and all(match.planned for match in matches)
        record(entrant, [(turn + n) % 2 for n in range(len(matches))], 0)
    assert stopped(entrant) == "precision" and fresh(entrant).games > 16
    assert 150 < (fresh(entrant).high - fresh(entrant).low) / 2 <= 190
    page = client.get(entrant.get_absolute_url()).text
    assert "precision target of ±190" in page and "more games" not in page


def test_no_stop_is_declared_while_a_match_is_under_way(ladder, placed):
    entrant = placed("agent")
    plan_ladders()
    (match,) = claims.claim(WAITING, 1)
    Match.objects.filter(state="queued").delete()
    set_rules(ladder, target_margin=1000)
    assert stopped(entrant) is None
    match.delete()
    assert stopped(entrant) == "precision"


def test_a_match_claimed_while_the_board_is_read_is_no_stop(ladder, monkeypatch):
    entrant = enter(ladder, "agent", dollar_cap=1000)

    def after_a_claim(agents):
        assert claims.claim(WAITING, 1)
        return allowances(agents)

    monkeypatch.setattr("pokeladder.ladder.scheduling.progress.allowances", after_a_claim)
    assert stopped(entrant) is None


def test_the_ladders_game_cap_is_never_passed(ladder, placed, record):
    set_rules(ladder, game_cap=21)
    entrant = placed("agent")
    for _ in range(3):
        plan_ladders()
    assert len(waiting(entrant)) == 2
    record(entrant, [True, False], 0)
    plan_ladders()
    assert (waiting(entrant), stopped(entrant)) == ([], "game_cap")


@pytest.mark.parametrize(
    ("cost", "caps", "plays"),
    [
        (0.01, {}, False),
        (0.01, {"dollar_cap": 100}, True),
        (0.01, {"game_cap": 100}, True),
        (None, {}, False),
        (None, {"dollar_cap": 100}, False),
        (None, {"game_cap": 100}, True),
    ],
)
def test_money_is_spent_past_40_games_only_within_a_cap(placed, cost, caps, plays):
    entrant, _ = placed("agent", cost, 20, **caps), placed("newcomer")
    plan_ladders()
    assert (bool(waiting(entrant)), stopped(entrant)) == (plays, None if plays else "no_cap")


@pytest.mark.parametrize("cost", [0.01, None])
def test_with_no_cap_it_plays_exactly_40_games(ladder, record, cost):
    entrant = enter(ladder, "agent", games_at_once=50)
    for turn in range(20):
        plan_ladders()
        plan_ladders()
        assert fresh(entrant).games + 2 * len(waiting(entrant)) <= 40
        record(entrant, [turn % 2] * min(len(waiting(entrant)), 2), cost)
    assert (fresh(entrant).games, stopped(entrant)) == (40, "no_cap")
    assert Match.objects.filter(planned=False).count() == 3


def test_a_void_match_is_one_of_those_40_games(placed):
    entrant = placed("agent", 0.01, 19)
    plan_ladders()
    assert Match.objects.filter(state="queued").update(state="void") == 1
    plan_ladders()
    assert (waiting(entrant), stopped(entrant)) == ([], "no_cap")


def test_removing_a_cap_lets_no_queued_match_pass_those_40_games(placed):
    entrant = placed("agent", 0.01, 18, dollar_cap=100)
    plan_ladders()
    Agent.objects.filter(name="agent").update(dollar_cap=None)
    assert len(waiting(entrant)) > 2
    assert len(claims.claim(WAITING, 1) + claims.claim(WAITING, 50)) == 2


def test_a_newcomer_cannot_take_an_incumbent_past_its_cap(ladder, placed):
    incumbent, newcomer = placed("incumbent", 0.01), placed("newcomer", games_at_once=9)
    match_cost = incumbent.spent_usd / 8
    Agent.objects.filter(name="incumbent").update(dollar_cap=incumbent.spent_usd + 2.5 * match_cost)
    for deal in range(6):
        ladder.matches.create(
            first=newcomer, second=incumbent, deal=deal, lane=WAITING, planned=True
        )
    assert (
        len(claims.claim(WAITING, 1) + claims.claim(WAITING, 50) + claims.claim(WAITING, 50)) == 2
    )
    plan_ladders()
    assert waiting(incumbent) == [] != waiting(newcomer)
    record_spending(incumbent.pk, 2 * match_cost)
    Match.objects.filter(state="running").update(state="void")
    assert stopped(incumbent) == "dollar_cap"


def test_a_cap_holds_from_the_first_match_and_across_ladders(ladder, record):
    entrant = enter(ladder, "agent", dollar_cap=1000)
    # Nobody knows yet what a match costs, so only one may begin.
    (first,) = claims.claim(WAITING, 50)
    assert claims.claim(WAITING, 50) == []
    MATCHES.release(first)
    record(entrant, [True], 0.01)
    other = Ladder.objects.create(slug="other")
    Entrant.objects.create(agent=entrant.agent, ladder=other, spent_usd=1000)
    assert claims.claim(WAITING, 50) == [] and stopped(entrant) == "dollar_cap"
    Agent.objects.filter(name="agent").update(dollar_cap=None, game_cap=7)
    assert len(claims.claim(WAITING, 50)) == 2


def test_neighbours_meet_on_fresh_deals_and_a_pause_frees_the_other(placed):
    one, other = placed("one"), placed("other")
    plan_ladders()
    mutual = [match for match in waiting(one) if other in match.entrants]
    assert mutual and {m.deal for m in mutual} == {FIRST_FRESH_DEAL + n for n in range(len(mutual))}
    Entrant.objects.filter(pk=other.pk).update(paused=True)
    plan_ladders()
    assert waiting(other) == [] != waiting(one)


def test_two_busy_agents_do_meet_and_neither_passes_its_games_at_once(ladder, placed):
    one, other = (placed(name, games_at_once=1) for name in ("one", "other"))
    pairs = [(one, ladder.anchor), (one, other), (other, ladder.anchor)]
    for deal, (first, second) in enumerate(pairs, 50):
        ladder.matches.create(first=first, second=second, deal=deal, lane=WAITING, planned=True)
    running = claims.claim(WAITING, 50)
    assert [match.entrants for match in running] == [pairs[0], pairs[2]]
    for match in running:
        assert claims.claim(WAITING, 50) == []
        match.delete()
    assert [match.entrants for match in claims.claim(WAITING, 50)] == [pairs[1]]


def test_a_slow_agent_idles_nobody(ladder, placed):
    slow, a, b, c = (placed(name, games_at_once=1) for name in ("slow", "a", "b", "c"))
    pairs = [(slow, ladder.anchor), (a, slow), (a, b), (b, c)]
    for deal, (first, second) in enumerate(pairs, 50):
        ladder.matches.create(first=first, second=second, deal=deal, lane=WAITING, planned=True)
    assert [match.entrants for match in claims.claim(WAITING, 50)] == [pairs[0], pairs[2]]


def test_matches_that_wait_for_an_absent_opponent_starve_nobody(ladder, placed):
    entrant, gone = placed("agent", games_at_once=1), placed("gone")
    Agent.objects.filter(name="gone").update(status="unreachable")
    for deal in range(2):
        ladder.matches.create(
            first=entrant, second=gone, deal=deal, state="waiting", begun=True, planned=True
        ).waits.create(entrant=gone)
    plan_ladders()
    assert waiting(entrant)


def test_a_plan_does_not_outlive_a_version_or_a_cap(ladder, placed):
    one, other = placed("one", 0.01, 20, dollar_cap=100), placed("other")
    ladder.matches.create(first=one, second=other, deal=50, lane=WAITING, planned=True)
    Agent.objects.filter(name="one").update(dollar_cap=None)
    assert claims.claim(WAITING, 50) == []
    Entrant.objects.filter(pk=other.pk).update(superseded=True)
    plan_ladders()
    assert waiting(other) == []


def test_a_new_version_does_not_begin_what_the_old_could_not_afford(placed):
    old = placed("agent", 0.01)
    Agent.objects.filter(name="agent").update(dollar_cap=old.spent_usd + 0.01)
    lifecycle.record_hello(old.agent_id, "2")
    assert claims.claim(WAITING, 50) == []


def test_nobody_pays_for_a_target_that_an_idle_anchor_puts_out_of_reach(ladder, placed):
    anchor, entrant = placed("anchor", None, 20), placed("agent")
    ladder.pairs.filter(opponent=entrant).update(wins=100, losses=100, score_products=25)
    set_rules(ladder, anchor=anchor, revision=99)
    refit_stale_ladders()
    plan_ladders()
    assert (stopped(entrant), waiting(entrant)) == ("anchor", [])


def test_two_planners_queue_one_plan(ladder, placed, monkeypatch):
    entrant = placed("agent")
    seen = progress(stale := fresh(ladder))
    plan_ladders()
    queued = waiting(entrant)
    monkeypatch.setattr("pokeladder.ladder.scheduling.planning.progress", lambda _: seen)
    plan_ladder(stale)
    assert waiting(entrant) == queued != []


def test_matches_that_keep_going_void_stop_an_entrant(placed, client):
    entrant = placed("agent")
    for _ in range(5):
        plan_ladders()
        Match.objects.filter(state="queued").update(state="void")
    assert stopped(entrant) == "voids" and Counter(Match.objects.values_list("state"))["void",] <= 7
    assert "went void" in client.get(entrant.get_absolute_url()).text


def test_an_owner_sets_caps_without_a_new_check(ladder, placed, owner, outsider, client):
    agent = placed("agent", 0.01, owner=owner).agent
    url = f"{agent.get_absolute_url()}caps/"
    client.force_login(outsider)
    assert client.post(url, {"dollar_cap": 999}).status_code == 404
    client.force_login(owner)
    assert "Enter a number" in client.post(url, {"dollar_cap": "nan"}).text
    page = client.post(url, {"dollar_cap": 20}, follow=True).text
    assert f"spent ${spent(agent):.2f} of $20.00" in page
    assert (fresh(agent).dollar_cap, fresh(agent).status) == (20, "ready")


@pytest.mark.stack
def test_a_database_from_before_scheduling_gets_its_totals(transactional_db, ladder, placed):
    entrant = placed("agent", 0.01)
    before = list(Pair.objects.values()), entrant.spent_usd, entrant.low, entrant.rank_best
    MigrationExecutor(connection).migrate([("ladder", "0001_initial")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("ladder"))
    refit_stale_ladders()
    after = fresh(entrant)
    assert (list(Pair.objects.values()), after.spent_usd, after.low, after.rank_best) == (
        before[0],
        pytest.approx(before[1]),
        *before[2:],
    )


def test_upkeep_reads_no_more_for_the_matches_that_are_over(ladder, placed):
    entrant = placed("agent")

    def steps():
        counted = []
        Match.objects.filter(state="queued").delete()
        connection.connection.set_progress_handler(lambda: counted.append(1), 1)
        upkeep()
        connection.connection.set_progress_handler(None, 0)
        assert waiting(entrant)
        return len(counted)

    def add(deals):
        played = {"first": entrant, "second": ladder.anchor, "state": "finished"}
        Match.objects.bulk_create(Match(ladder=ladder, deal=deal, **played) for deal in deals)

    add(range(100, 110))
    few = steps()
    add(range(200, 3000))
    assert steps() < 1.2 * few


@pytest.mark.stack
def test_on_postgresql_upkeep_reads_no_more_and_withdraws_a_match():
    with postgres_server() as url:
        command, env = (
            [sys.executable, "-m", "tests.support.rows_read"],
            environment({"DATABASE_URL": url}),
        )
        first, *later = map(int, subprocess.check_output(command, cwd=ROOT, env=env).split())
    assert len(later) == 2 and max(later) < 1.2 * first


def test_a_plan_takes_the_same_queries_whatever_it_queues(ladder, placed):
    def queries_and_matches():
        Match.objects.filter(state="queued").delete()
        with CaptureQueriesContext(connection) as queries:
            plan_ladders()
        return len(queries), Match.objects.filter(state="queued").count()

    placed("first")
    queries, few = queries_and_matches()
    for number in range(4):
        placed(f"agent {number}")
    queries_now, many = queries_and_matches()
    assert queries_now == queries and many > few > 0
