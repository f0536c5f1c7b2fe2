"""The tables. Migrations name the default-making functions here."""

from pokeladder.ladder.models.access import RateCount, Token
from pokeladder.ladder.models.entrants import (
    LONGEST_NAME,
    Agent,
    Backend,
    Entrant,
    Ladder,
    Pair,
    RatingPoint,
    installed_engine,
    new_secret,
)
from pokeladder.ladder.models.leased import Leased
from pokeladder.ladder.models.matches import (
    AutopilotTurn,
    Broadcast,
    Game,
    JournalEntry,
    Match,
    Wait,
    new_match_key,
)
from pokeladder.ladder.models.unrated import (
    Exhibition,
    SituationAnswer,
    SituationRun,
    new_exhibition_key,
)

__all__ = [
    "LONGEST_NAME",
    "Agent",
    "AutopilotTurn",
    "Backend",
    "Broadcast",
    "Entrant",
    "Exhibition",
    "Game",
    "JournalEntry",
    "Ladder",
    "Leased",
    "Match",
    "Pair",
    "RateCount",
    "RatingPoint",
    "SituationAnswer",
    "SituationRun",
    "Token",
    "Wait",
    "installed_engine",
    "new_exhibition_key",
    "new_match_key",
    "new_secret",
]
