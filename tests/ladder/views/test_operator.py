"""The health route, the operator's page and the admin's long lists."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from pokeladder.ladder.admin import ladders as admin
from pokeladder.ladder.models import Agent, Entrant, Game, Match
from pokeladder.ladder.monitoring.heartbeat import record_chore
from pokeladder.ladder.monitoring.queue_status import queues
from pokeladder.worker.upkeep import CHORES
from tests.support.lanes import enter, fresh
from tests.support.processes import free_port, redis_server


def health(client, query=""):
    response = client.get(f"/health{query}")
    assert response.status_code == (200 if response.json()["ok"] else 503)
    parts = response.json()
    assert query or (parts.pop("capacity") and parts.pop("install"))
    return parts


def test_health_fails_once_nobody_takes_back_a_dead_workers_match(ladder, client):
    assert health(client) == {"ok": True, "database": True, "redis": None, "upkeep": None}
    enter(ladder, "twin", bot="random", matches=1)
    Match.objects.update(state="running", held_until=timezone.now() - timedelta(seconds=5))
    assert health(client)["ok"]
    Match.objects.update(held_until=timezone.now() - timedelta(minutes=2))
    assert health(client) == {"ok": False, "database": True, "redis": None, "upkeep": False}
    assert health(client, "?only=database") == {"ok": True, "database": True}
    assert client.get("/health?only=cake").status_code == 400


def test_health_tells_a_dead_redis_from_silent_workers(db, client, settings):
    with redis_server() as settings.REDIS_URL:
        for chore in CHORES:
            assert health(client) == {"ok": False, "database": True, "redis": True, "upkeep": False}
            record_chore(settings.REDIS_URL, chore)
        assert health(client) == {"ok": True, "database": True, "redis": True, "upkeep": True}
    settings.REDIS_URL = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    assert health(client) == {"ok": False, "database": True, "redis": False, "upkeep": None}


@pytest.fixture
def troubles(ladder):
    voided, paused, away = (enter(ladder, n, bot="random", matches=3) for n in ("a", "b", "c"))
    void = list(Match.objects.filter(first=voided).values_list("pk", flat=True)[:2])
    Match.objects.filter(pk__in=void).update(
        state="void", failures_in_a_row=3, last_failure="<b>disk full</b>"
    )
    Entrant.objects.filter(pk=paused.pk).update(paused=True, forfeits_in_a_row=2)
    Agent.objects.filter(pk=away.agent_id).update(status="unreachable", problem="No route")
    begun = Match.objects.filter(first=away).first()
    Match.objects.filter(pk=begun.pk).update(state="waiting", begun=True)
    return void, paused


def counts():
    (queue,) = queues()
    return queue.running, queue.queued, queue.held, queue.waiting, queue.void


@pytest.mark.parametrize(
    ("caps", "queued"), [({"dollar_cap": 0}, 0), ({"game_cap": 6}, 3), ({}, 5)]
)
def test_matches_that_a_cap_stops_are_held_and_not_queued(ladder, caps, queued):
    enter(ladder, "capped", matches=5, **caps)
    assert counts() == (0, queued, 5 - queued, 0, 0)


def test_the_operator_sees_what_stands_still_and_sets_it_going(troubles, admin_client):
    void, paused = troubles
    assert counts() == (0, 1, 5, 1, 2)
    assert 'href="/operator/"' in admin_client.get("/admin/").text
    page = admin_client.get("/operator/").text
    for words in ("&lt;b&gt;disk full", "forfeited twice", "No route", "Queue all 2 again"):
        assert words in page

    answer = admin_client.post("/operator/requeue/", {"match": void[0]}, follow=True)
    assert "Queued 1 match again." in answer.text
    assert Match.objects.get(pk=void[0]).failures_in_a_row == 0
    admin_client.post("/operator/requeue/", {"match": "all"})
    admin_client.post("/operator/resume/", {"entrant": paused.pk})
    assert counts() == (0, 6, 2, 1, 0)
    for wrong, status in [("", 400), ("x", 400), ("9" * 30, 302)]:
        assert admin_client.post("/operator/requeue/", {"match": wrong}).status_code == status


def test_only_staff_may_see_or_use_the_operators_page(troubles, client, outsider):
    paused = troubles[1]
    client.force_login(outsider)
    answers = [
        client.get("/operator/"),
        client.post("/operator/requeue/", {"match": "all"}),
        client.post("/operator/resume/", {"entrant": paused.pk}),
    ]
    assert all(answer.url.startswith("/admin/login/") for answer in answers)
    assert counts()[-1] == 2 and fresh(paused).paused


def store_finished(ladder, deals):
    first, second = ladder.entrants.all()[:2]
    matches = Match.objects.bulk_create(
        Match(ladder=ladder, first=first, second=second, deal=deal, state="finished")
        for deal in deals
    )
    seats = {"ladder": ladder, "p1": first, "p2": second, "turns": 1, "compressed_log": b""}
    Game.objects.bulk_create(
        Game(id=f"{match.key}-1", match=match, number=match.deal, **seats) for match in matches
    )


def database_steps(client, path):
    """SQLite's own count of instructions, which no other load on the machine moves."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    try:
        assert client.get(path).status_code == 200
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def test_no_page_of_the_operators_does_more_work_as_games_pile_up(
    ladder, troubles, admin_client, monkeypatch
):
    monkeypatch.setattr(admin, "MOST_LISTED", 20)
    monkeypatch.setattr(admin.LongTableAdmin, "list_per_page", 5)
    store_finished(ladder, range(100, 140))
    game, on_ladder = Game.objects.first(), f"ladder__id__exact={ladder.pk}"
    matches = ["", "state=finished", "state=void", f"state=void&{on_ladder}", on_ladder]
    paths = [
        *("/health", "/operator/", "/admin/ladder/entrant/"),
        *(f"/admin/ladder/match/?{query}" for query in [*matches, f"q={game.match.key}"]),
        *(f"/admin/ladder/game/?{query}" for query in ["", "p=2", on_ladder, f"q={game.pk}"]),
    ]
    before = {path: database_steps(admin_client, path) for path in paths}
    store_finished(ladder, range(140, 1500))
    after = {path: database_steps(admin_client, path) for path in paths}
    assert [path for path in paths if after[path] > 1.2 * before[path] + 5] == []
    assert f">{game.pk}</a>" in admin_client.get(paths[-1]).text
