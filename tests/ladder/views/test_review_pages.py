"""The graph on a replay, an entrant's summary, and the queue behind them."""

import re
from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pokeladder.battle.play.log import parse_log
from pokeladder.bots.review.advice import Advice
from pokeladder.bots.review.game import REVIEW, Review
from pokeladder.bots.review.habits import Count
from pokeladder.bots.review.turning_points import TurningPoint
from pokeladder.ladder.models import Game, GameReview, Match
from pokeladder.ladder.replays.graph import outline_of
from pokeladder.ladder.unrated import reviews
from pokeladder.worker.queue.unrated import claim_review
from tests.support.cast import Raw
from tests.support.competitions import Cup
from tests.support.lanes import all_finished, enter, fresh, lane_running
from tests.support.sets import counting, open_bo3_ladder

ADVICE = Advice("move 1", "Use <b>Splash</b>", False, "move 2", "Use Surf", 0.8, 0.2)


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """At the lowest, a review would wait for every other test that is running."""
    monkeypatch.setattr("pokeladder.bots.review.process.LOWEST_PRIORITY", 0)


def text(client, url):
    response = client.get(url)
    assert response.status_code == 200
    return " ".join(response.content.decode().split())


def finish_all(entrant):
    """As if a worker had found that it always attacks into an immunity, and the others never."""
    for row in GameReview.objects.filter(waiting=True):
        own, other = ("p1", "p2") if row.p1_id == entrant.pk else ("p2", "p1")
        point = TurningPoint(2, own, 0.5, 0.2, "choice", 0, (), "better", ADVICE)
        habits = {own: {"immune": Count(2, [3, 4])}, other: {"immune": Count(2)}}
        review = Review(row.game_id, "singles", [0.5, 0.5, 0.2], [point], habits)
        row.findings, row.waiting = REVIEW.dump_json(review).decode(), False
        row.save()


def test_a_replay_has_its_graph_at_once_and_each_mark_leads_to_its_turn(ladder, record, client):
    record(enter(ladder, "agent"), [True])
    game = Game.objects.earliest("number")
    page = text(client, game.get_absolute_url())
    assert "an estimate" in page
    marks = re.findall(r'class="mark \w+" href="([^"]+)" aria-label="Turn (\d+)', page)
    points = outline_of(bytes(game.compressed_log)).turning_points
    assert [int(turn) for _, turn in marks] == [point.turn for point in points] != []
    for link, turn in marks:
        there = text(client, game.get_absolute_url() + link)
        assert "A turning point" in there
        assert f"http://testserver/api/v1/games/{game.pk}/log --turn {turn} " in there
    assert GameReview.objects.get().game == game


def test_an_entrants_page_heads_with_its_flaw_and_links_its_costliest(ladder, record, client):
    entrant = record(enter(ladder, "agent"), [False] * 3)
    assert not GameReview.objects.exists()
    assert "6 games are being reviewed" in text(client, entrant.get_absolute_url())
    finish_all(entrant)
    page = text(client, entrant.get_absolute_url())
    assert "Attacks into an immunity: 12 of 12" in page
    assert "0% for the players above it" in page
    assert "being reviewed" not in page
    assert "<b>Splash" not in page
    link = re.search(r'href="([^"]+)">Turn 2 of', page)[1].replace("&amp;", "&")
    assert "lookahead would have chosen “Use Surf”" in text(client, link)


def test_nothing_is_reviewed_of_a_game_that_is_not_public(ladder, record, client):
    entrant = record(enter(ladder, "agent"), [True] * 2)
    secret = Game.objects.latest("number")
    Game.objects.filter(match=secret.match).update(number=None)
    Match.objects.filter(pk=secret.match_id).update(state=Match.State.RUNNING)
    assert client.get(secret.get_absolute_url()).status_code == 404
    text(client, entrant.get_absolute_url())
    assert GameReview.objects.count() == 2
    assert not GameReview.objects.filter(game=secret).exists()


def test_nothing_is_reviewed_while_a_competition_holds_its_logs_back(
    db, monkeypatch, real_games, client
):
    cup = Cup(monkeypatch, real_games["p1"], holds_back=True)
    cup.qualify("first", "second")
    assert 'id="review"' not in text(client, cup.entrants["second"].get_absolute_url())
    assert client.get(Game.objects.first().get_absolute_url()).status_code == 403
    assert not GameReview.objects.exists()


def test_each_game_of_a_set_has_its_own_review(ladder, record):
    entrant = record(enter(ladder, "agent"), [True])
    game = Game.objects.earliest("number")
    Game.objects.filter(pk=game.pk).update(set_winners="11", earlier_logs=game.compressed_log)
    ids = fresh(game).game_ids
    assert reviews.of_game(Game.find(Game.objects.all(), ids[0])) == (None, True)
    made = [REVIEW.dump_json(Review(id, "singles", habits={"p1": {}})).decode() for id in ids]
    GameReview.objects.filter(game=game).update(findings="\n".join(made), waiting=False)
    shown = [Game.find(Game.objects.all(), id) for id in (*ids, game.pk)]
    assert [reviews.of_game(each)[0].game_id for each in shown] == [*ids, ids[-1]]
    assert reviews.of_entrant(entrant, [], ask=False).summary.games == 2


@pytest.mark.parametrize("limit", ["MOST_AN_HOUR", "MOST_WAITING"])
def test_visitors_can_ask_for_only_so_much(ladder, record, client, monkeypatch, limit):
    monkeypatch.setattr(reviews, limit, 3)
    entrant = record(enter(ladder, "agent"), [True] * 3)
    for url in [entrant.get_absolute_url()] * 2 + [
        Game.objects.earliest("number").get_absolute_url()
    ]:
        text(client, url)
    assert sorted(GameReview.objects.values_list("number", flat=True)) == [4, 5, 6]


@pytest.mark.parametrize("limit", ["MOST_AN_HOUR", "MOST_WAITING"])
def test_a_crawl_of_the_replays_leaves_room_for_an_entrants_summary(
    ladder, record, monkeypatch, limit
):
    monkeypatch.setattr(reviews, limit, 4)
    record(enter(ladder, "crawled"), [True] * 2)
    for game in Game.objects.all():
        reviews.of_game(game)
    entrant = record(enter(ladder, "agent"), [True])
    assert reviews.of_entrant(entrant, [], ask=True).waiting == 2


def test_a_review_that_failed_is_asked_for_again_later(ladder, record, monkeypatch):
    entrant = record(enter(ladder, "agent"), [True] * 2)
    reviews.of_entrant(entrant, [], ask=True)
    finish_all(entrant)
    GameReview.objects.filter(number__lte=2).update(failures=3)
    assert not reviews.of_entrant(entrant, [], ask=True).waiting
    monkeypatch.setattr(reviews, "FAILED_FOR", -reviews.FAILED_FOR)
    assert reviews.of_game(Game.objects.get(number=1)) == (None, True)
    assert reviews.of_entrant(entrant, [], ask=True).waiting == 2
    assert sorted(reviews.due().values_list("number", flat=True)) == [1, 2]


def test_an_entrant_that_plays_on_is_not_reviewed_at_every_look(
    ladder, record, client, monkeypatch
):
    monkeypatch.setattr(reviews, "OWN_GAMES", 1)
    entrant = record(enter(ladder, "agent"), [True])

    def look():
        with CaptureQueriesContext(connection) as made:
            reviews.of_entrant(fresh(entrant), [], ask=True)
        return GameReview.objects.count(), len(made)

    look()
    finish_all(entrant)
    before = look()
    record(entrant, [True] * 2)
    assert look() == before
    monkeypatch.setattr(reviews, "FRESH_FOR", -reviews.FRESH_FOR)
    assert look()[0] == 4


def test_one_review_is_made_at_a_time_and_never_where_agents_are_timed(ladder, record):
    reviews.of_entrant(record(enter(ladder, "agent"), [True]), [], ask=True)
    assert claim_review(Match.Lane.WAITING) == []
    assert [row.number for row in claim_review(Match.Lane.COMPUTING)] == [2]
    assert claim_review(Match.Lane.COMPUTING) == []


@pytest.mark.stack
@pytest.mark.django_db(transaction=True)
def test_a_worker_makes_what_was_asked_for_and_gives_up_on_what_fails(ladder, record):
    entrant = record(enter(ladder, "agent", matches=1), [True])
    reviews.of_entrant(entrant, [], ask=True)
    GameReview.objects.filter(number=1).update(failures=3)
    GameReview.objects.filter(number=2).update(failures=2)
    with lane_running(Match.Lane.COMPUTING) as until:
        until(lambda: not reviews.due().exists())
    assert dict(GameReview.objects.values_list("number", "failures")) == {1: 3, 2: 0}
    failed, game = Game.objects.order_by("number")[:2]
    made, _ = reviews.of_game(game)
    assert made.chances == outline_of(bytes(game.compressed_log)).chances
    assert made.habits["p1"]["switch"].chances
    note = reviews.of_game(failed)[0]
    assert replace(note, note=None) == Review(failed.pk)
    assert reviews.of_entrant(entrant, [], ask=False).summary.games == 1


@pytest.mark.stack
@pytest.mark.django_db(transaction=True)
def test_a_worker_reviews_each_game_of_a_set_with_its_forfeits(serve, client):
    def decide(message):
        return Raw(b"?") if message["set"]["game"] == 1 else counting(message)

    entrant = enter(open_bo3_ladder(turn_cap=3), "agent", serve(decide=decide), matches=1)
    with lane_running() as until:
        until(all_finished)
    ids = Game.objects.get(number=1).game_ids
    assert "every 3s" in text(client, f"/games/{ids[0]}/")
    with lane_running(Match.Lane.COMPUTING) as until:
        until(lambda: not reviews.due().exists())
    for id in ids:
        game = Game.find(Game.objects.all(), id)
        made, _ = reviews.of_game(game)
        assert (made.game_id, len(made.chances)) == (id, parse_log(game.log_json).turns)
        assert "every 3s" not in text(client, f"/games/{id}/")
    assert "From 3 recent games" in text(client, entrant.get_absolute_url())
