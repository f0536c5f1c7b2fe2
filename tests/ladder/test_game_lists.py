"""Lists of games are read seat by seat, and cost the same queries however many there are."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from pokeladder.ladder.models import Game
from pokeladder.ladder.reports.game_lists import newest_games, seats_of
from tests.support.lanes import enter, fresh


def test_pages_are_those_of_the_plain_query(ladder, record):
    one = record(enter(ladder, "one", bot="random", matches=20), [True, False, True])
    record(enter(ladder, "other", bot="random"), [True] * 2)
    record(one, [False] * 3)
    everything = list(Game.objects.order_by("-number"))
    own = [game for game in everything if one.pk in (game.p1_id, game.p2_id)]
    won = [game for game in own if getattr(game, game.winner) == one]
    ladder, bot = fresh(ladder), own[0].p1_id
    assert newest_games(ladder, None, 3, 5) == everything[3:8]
    assert newest_games(ladder, None, 0, 50, before=4) == everything[-3:]
    assert newest_games(ladder, seats_of(one.pk), 3, 6) == own[3:9]
    assert newest_games(ladder, seats_of(one.pk, result="win"), 0, 50) == won
    against = [game for game in own if bot in (game.p1_id, game.p2_id)]
    assert newest_games(ladder, seats_of(one.pk, bot), 0, 50) == against


def test_more_games_and_entrants_take_no_more_queries(ladder, record, client):
    first = record(enter(ladder, "first", bot="random", matches=20), [True, False] * 2)

    def queries():
        with CaptureQueriesContext(connection) as made:
            for page in (ladder, first):
                assert client.get(page.get_absolute_url()).status_code == 200
        return len(made)

    few = queries()
    for name in "abc":
        record(enter(ladder, name, bot="random"), [True, False])
    record(first, [True, False] * 3)
    assert queries() == few
