"""What an entrant's page and its owner's both show of it."""

from collections import Counter

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.ladder.reports.activity import entrant_activity
from pokeladder.ladder.reports.profile import Profile
from pokeladder.ladder.reports.standings import unfolded
from pokeladder.ladder.scheduling.progress import matches_due

NEIGHBOURS = 2


def summarise(profile: Profile) -> dict[str, object]:
    entrant, rows = profile.progress.entrant, unfolded(profile.rows, profile.row.id)
    place = rows.index(profile.row)
    nearby = rows[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS + 1] if entrant.rating else []
    listed = {row.id for row in nearby if row.rating is not None}
    due = matches_due(entrant.ladder, profile.entrants)
    scheduled = Counter(b if a == entrant.pk else a for a, b, *_ in due if entrant.pk in (a, b))
    return {
        "entrant": entrant,
        "row": profile.row,
        "activity": entrant_activity(profile.progress, due),
        "forecast": profile.forecast,
        # Everyone that it has met or will meet, and its neighbours on the board.
        "records": [
            (profile.entrants[pk].entrant, matchup, GAMES_IN_A_MATCH * scheduled[pk])
            for pk, matchup in profile.matchups.items()
            if matchup.win_rate is not None or scheduled[pk] or pk in listed
        ],
    }
