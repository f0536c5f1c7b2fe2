"""What an entrant's page and its owner's both show of it."""

from battle.game import GAMES_IN_A_MATCH
from ladder.activity import entrant_activity
from ladder.matchups import matchups
from ladder.models import Entrant
from ladder.planning import forecast
from ladder.progress import progress
from ladder.schedule import scheduled_opponents
from ladder.standings import standings

NEIGHBOURS = 2


def summarise(shown: Entrant) -> dict[str, object]:
    entrants = progress(shown.ladder)
    entrant, rows = entrants[shown.pk].entrant, standings(shown.ladder, entrants)
    place = next(place for place, row in enumerate(rows) if row.id == entrant.pk)
    nearby = rows[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS + 1] if entrant.rating else []
    listed = {row.id for row in nearby if row.rating is not None}
    scheduled = scheduled_opponents(entrant)
    return {
        "entrant": entrant,
        "row": rows[place],
        "activity": entrant_activity(entrants[entrant.pk]),
        "forecast": forecast(entrant, entrants),
        # Everyone that it has met or will meet, and its neighbours on the board.
        "records": [
            (entrants[pk].entrant, matchup, GAMES_IN_A_MATCH * scheduled[pk])
            for (_, pk), matchup in matchups(shown.ladder, [shown.pk], (r.id for r in rows)).items()
            if matchup.win_rate is not None or scheduled[pk] or pk in listed
        ],
    }
