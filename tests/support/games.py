"""Short ways to stage a game."""

import pytest

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rules.deal import Deal, derive, make_deal
from pokeladder.battle.rules.formats import MAIN_FORMATS, OLD_FORMATS
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.bots.reference import reference_player

# For `parametrize`. The old generations wait for `make test-stack`.
EVERY_MAIN_FORMAT = [
    pytest.param(name, marks=[pytest.mark.stack] * (name in OLD_FORMATS)) for name in MAIN_FORMATS
]


def pokemon(species, moves, ability="", item="", level=100, tera="", evs=""):
    """One set, packed."""
    return f"{species}||{item}|{ability}|{moves}||{evs}||||{level}|,,,,,{tera}"


def team(*sets):
    return "]".join(sets)


TEAM = """\
Garchomp (F) @ Rocky Helmet
Ability: Rough Skin
Tera Type: Steel
EVs: 252 HP / 4 Atk / 252 Spe
Jolly Nature
- Earthquake
- Stealth Rock

Rotom-Wash @ Leftovers
Ability: Levitate
EVs: 252 HP / 252 Def
Bold Nature
IVs: 0 Atk
- Hydro Pump
- Will-O-Wisp
"""


class Script:
    """Plays the given actions and then the first listed, and keeps what it was asked."""

    def __init__(self, *actions):
        self.actions, self.seen = list(actions), []
        self.player = Player("script", None, self._decide, builtin=True)

    async def _decide(self, observation):
        self.seen.append(observation.detached())
        return Answer(self.actions.pop(0) if self.actions else observation.actions[0].id)


_setups = {}


async def set_up(simulator, rules):
    if rules not in _setups:
        _setups[rules] = await prepare(simulator, rules, [])
    return _setups[rules]


async def fixture(simulator, p1, p2, teams=None, seed="test", match="test", **rules):
    players = [reference_player(p) if isinstance(p, str) else p for p in (p1, p2)]
    players = [p.player if isinstance(p, Script) else p for p in players]
    setup = await set_up(simulator, Rules(**{"engine": simulator.engine} | rules))
    rules = setup.rules
    if teams:
        deal = Deal(tuple(teams), f"sodium,{derive(str(seed), 'dice')}")
    else:
        deal = await make_deal(simulator, setup, f"teams {seed}", f"match {seed}")
    return match_fixtures(match, f"match {seed}", rules, deal, *players)[0]


async def play(simulator, p1, p2, teams=None, journal=None, **options):
    return await play_game(simulator, await fixture(simulator, p1, p2, teams, **options), journal)


def ids(observation):
    return [action.id for action in observation.actions]


def asked(log, side="p1"):
    return [d for d in log.decisions if d.side == side and d.source != "forced"]
