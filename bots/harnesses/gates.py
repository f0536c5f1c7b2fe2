"""The hybrid harness's scorer, and the gates that say when its first choice needs a model."""

import json
from dataclasses import dataclass
from functools import cache
from math import exp, sqrt
from pathlib import Path

from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Seat
from pokeladder.bots.reference import heuristic, max_damage, minimax

SHORTLIST = 4
LOW_HP_PERCENT = 25
# Written by benchmarks/fit_gate.py. New weights are a new version of the harness.
WEIGHTS = Path(__file__).with_name("gate.json")


@dataclass(frozen=True, slots=True)
class Ranking:
    # Best first.
    shortlist: list[Action]
    # The first choice's lead over the second.
    gap: float
    loaded: bool
    # "singles" or "doubles": each has its own weights.
    kind: str
    features: dict[str, float]

    def is_close_or_loaded(self, least_gap: float) -> bool:
        return self.gap < least_gap or self.loaded

    def chance_of_best(self) -> float:
        """That no other action on the shortlist is clearly better than the first."""
        weights = _weights()[self.kind]
        return 1 / (1 + exp(-sum(weights[name] * x for name, x in self.features.items())))


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(WEIGHTS.read_text())
    return weights


def rank(observation: Observation) -> Ranking:
    """By minimax's score for one turn, after team preview."""
    scores, state = minimax.scores(observation), observation.state
    shortlist = sorted(scores, key=lambda action: -scores[action])[:SHORTLIST]
    first, leads = shortlist[0], [scores[shortlist[0]] - scores[a] for a in shortlist[1:]] or [2.0]
    replacing = observation.phase == "switch"
    loads = {
        "low_hp": any(not p.fainted and p.hp_percent <= LOW_HP_PERCENT for p in state.own.active),
        "may_switch": not replacing and any(map(_switches, shortlist[:2])),
        "deciding": 1 in (state.own.remaining, state.foe.remaining),
    }
    moves = [observation.dex.moves.get(part.move or "") for part in first.parts]
    by_rules, by_damage = heuristic.choose(observation), max_damage.choose(observation)
    foes = [foe for foe in state.foe.active if not foe.fainted]
    features = {
        "always": 1,
        "gap": sqrt(min(leads[0], 2)),
        "last_gap": sqrt(min(leads[-1], 2)),
        "tied": leads[0] < 0.001,
        "all_tied": leads[-1] < 0.001,
        "rivals": len(shortlist) - 1,
        **loads,
        "replacing": replacing,
        "first_switches": not replacing and _switches(first),
        "rival_switches": not replacing and any(map(_switches, shortlist[1:])),
        "first_is_status": any(move and move.category == "Status" for move in moves),
        "rival_spends": not _spends(first) and any(map(_spends, shortlist[1:])),
        "heuristic_agrees": by_rules == first,
        "heuristic_has_a_rival": by_rules in shortlist[1:],
        "max_damage_agrees": by_damage == first,
        "max_damage_has_a_rival": by_damage in shortlist[1:],
        "own_hp": _active_hp(state.own),
        "foe_hp": _active_hp(state.foe),
        "foe_moves_seen": sum(min(len(foe.moves), 4) for foe in foes) / (4 * len(foes) or 1),
        "lead": (state.own.remaining - state.foe.remaining) / 3,
    }
    kind = "doubles" if len(state.own.active) > 1 else "singles"
    numbers = {name: float(value) for name, value in features.items()}
    return Ranking(shortlist, leads[0], any(loads.values()), kind, numbers)


def _switches(action: Action) -> bool:
    return any(part.kind == "switch" for part in action.parts)


def _spends(action: Action) -> bool:
    return any(part.gimmick for part in action.parts)


def _active_hp(seat: Seat) -> float:
    return sum(pokemon.hp_percent for pokemon in seat.active) / (100 * len(seat.active))
