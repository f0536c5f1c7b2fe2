"""The tables. Migrations name the default-making functions here."""

from pokeladder.ladder.models.access import RateCount as RateCount
from pokeladder.ladder.models.access import Token as Token
from pokeladder.ladder.models.entrants import LONGEST_LINE as LONGEST_LINE
from pokeladder.ladder.models.entrants import LONGEST_NAME as LONGEST_NAME
from pokeladder.ladder.models.entrants import Agent as Agent
from pokeladder.ladder.models.entrants import Backend as Backend
from pokeladder.ladder.models.entrants import Entrant as Entrant
from pokeladder.ladder.models.entrants import FormerName as FormerName
from pokeladder.ladder.models.entrants import Ladder as Ladder
from pokeladder.ladder.models.entrants import Pair as Pair
from pokeladder.ladder.models.entrants import RatingPoint as RatingPoint
from pokeladder.ladder.models.entrants import installed_engine as installed_engine
from pokeladder.ladder.models.entrants import new_secret as new_secret
from pokeladder.ladder.models.leased import Leased as Leased
from pokeladder.ladder.models.matches import AutopilotTurn as AutopilotTurn
from pokeladder.ladder.models.matches import Broadcast as Broadcast
from pokeladder.ladder.models.matches import Game as Game
from pokeladder.ladder.models.matches import JournalEntry as JournalEntry
from pokeladder.ladder.models.matches import Match as Match
from pokeladder.ladder.models.matches import Wait as Wait
from pokeladder.ladder.models.matches import new_match_key as new_match_key
from pokeladder.ladder.models.unrated import Exhibition as Exhibition
from pokeladder.ladder.models.unrated import SituationAnswer as SituationAnswer
from pokeladder.ladder.models.unrated import SituationRun as SituationRun
from pokeladder.ladder.models.unrated import new_exhibition_key as new_exhibition_key
