"""A rule-based player. Each option of each active Pokémon takes the merit of the first rule that
fits it, and no turn is played out.
"""

from functools import cache

from pokeladder.battle.showdown.actions import MEGAS, Action, Part
from pokeladder.battle.showdown.dex import Dex, MoveData
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon, State
from pokeladder.bots.reference.damage import (
    PRECISION,
    Z_POWER,
    accuracy,
    aims_at_partner,
    chosen_move,
    moves_of,
    struck,
)
from pokeladder.bots.reference.forecast import (
    MOST_LAYERS,
    Unit,
    camp,
    can_afflict,
    has_room,
    hit,
    unit,
)
from pokeladder.bots.reference.preview import with_order
from pokeladder.bots.reference.replies import known_or_guessed_moves

# Merits. An ordinary attack is worth the share of HP that it takes, up to 0.8 a target.
KNOCKOUT = 2.0
FAKE_OUT = 0.9
RETREAT = 0.85
PROTECT = 0.8
RECOVER = 0.75
SET_UP = 0.7
HAZARD = 0.6
AFFLICT = 0.4
NEVER = -10.0
# A foe's best hit, as a share of our HP, that leaves time for anything but attacking.
SAFE = 0.45
RETREAT_MARGIN = 0.6
HAZARD_REMOVERS = ("rapidspin", "defog", "mortalspin", "tidyup")


def choose(observation: Observation) -> Action:
    state, dex = observation.state, observation.dex
    if observation.phase == "preview":
        return with_order(observation, sorted(state.own.bench, key=lambda p: not _opens(dex, p)))
    scored = scores(observation)
    return max(scored, key=scored.__getitem__)


def scores(observation: Observation) -> dict[Action, float]:
    rules = _Rules(observation.dex, observation.state, forced=observation.phase == "switch")
    merit = cache(rules.merit)
    return {
        action: round(sum(merit(*placed) for placed in enumerate(action.parts)), PRECISION)
        for action in observation.actions
    }


def _opens(dex: Dex, pokemon: Pokemon) -> bool:
    """Whether it makes a good lead."""
    moves = moves_of(dex, pokemon)
    return any(move.side_condition in MOST_LAYERS or move.id == "fakeout" for move in moves)


class _Rules:
    def __init__(self, dex: Dex, state: State, forced: bool) -> None:
        self._dex, self._state, self._forced = dex, state, forced
        self._ours, self._theirs = camp(dex, state.own), camp(dex, state.foe)
        self._foes = [
            (foe, known_or_guessed_moves(dex, seen))
            for foe, seen in zip(self._theirs.active, state.foe.active, strict=True)
            if foe.alive
        ]

    def merit(self, position: int, part: Part) -> float:
        if part.kind == "switch":
            return self._switch(position, part)
        move = chosen_move(self._dex, self._state.own.active[position], part)
        if move is None or aims_at_partner(self._dex, part):
            return NEVER if move else 0.0
        plain = self._move(position, move, part.target, 1.0)
        if part.gimmick in (None, *MEGAS, "ultra"):
            return plain + (0.01 if part.gimmick else 0.0)
        # What can be used once is kept for a knockout that needs it, or for the last two Pokémon.
        same_type = self._state.own.active[position].tera_type == move.type
        power = Z_POWER if part.gimmick != "terastallize" else 4 / 3 if same_type else 1.0
        boosted = self._move(position, move, part.target, power)
        worth_it = boosted >= plain + 1 or (boosted > plain and self._state.own.remaining <= 2)
        return boosted if worth_it else NEVER

    def _threat(self, ours: Unit) -> float:
        hits = (hit(self._dex, move, foe, ours) for foe, moves in self._foes for move in moves)
        return max(hits, default=0.0)

    def _is_outsped(self, ours: Unit) -> bool:
        return any(foe.stat("spe") >= ours.stat("spe") for foe, _ in self._foes)

    def _matchup(self, pokemon: Pokemon) -> float:
        ours = unit(self._dex, pokemon)
        moves = moves_of(self._dex, pokemon)
        hits = (hit(self._dex, move, ours, foe) / foe.hp for foe, _ in self._foes for move in moves)
        dealt, taken = max(hits, default=0.0), self._threat(ours) / (ours.hp or 0.5)
        return min(1.0, dealt) - min(1.0, taken) + (0.0 if self._is_outsped(ours) else 0.15)

    def _switch(self, position: int, part: Part) -> float:
        team = self._state.own.active + self._state.own.bench
        entering = next(pokemon for pokemon in team if pokemon.slot == part.slot)
        after = self._matchup(entering)
        if self._forced:
            return after
        leaving = self._state.own.active[position]
        now = self._matchup(leaving)
        losing = now < -0.3 and not leaving.just_entered and sum(leaving.boosts.values()) <= 0
        takes_the_hit = self._threat(unit(self._dex, entering)) < SAFE * entering.hp_percent / 100
        if losing and takes_the_hit and after > now + RETREAT_MARGIN:
            return RETREAT + after / 100
        return NEVER / 2

    def _move(self, position: int, move: MoveData, target: int | None, power: float) -> float:
        ours = self._ours.active[position]
        hits = struck(move, target, position, self._ours.active, self._theirs.active)
        if move.category == "Status":
            return self._support(position, move, [victim for victim, share in hits if share > 0])
        doomed = self._threat(ours) >= ours.hp and self._is_outsped(ours)
        merit = 0.0
        for victim, share in hits:
            dealt = abs(share) * power * hit(self._dex, move, ours, victim)
            in_time = move.priority > 0 or not doomed
            worth = KNOCKOUT if dealt >= victim.hp and in_time else min(dealt, victim.hp, 0.8)
            merit += worth if share > 0 else -worth
        if move.id == "fakeout" and merit > 0:
            merit = max(merit, FAKE_OUT)
        if move.self_destructs:
            merit -= ours.hp
        return max(merit * accuracy(move), self._clearing(move) if merit > 0 else NEVER)

    def _support(self, position: int, move: MoveData, targets: list[Unit]) -> float:
        ours, seen = self._ours.active[position], self._state.own.active[position]
        threat = self._threat(ours)
        if move.protects:
            has_partner = sum(bool(other.alive) for other in self._ours.active) > 1
            return PROTECT if has_partner and threat >= ours.hp and not ours.just_protected else 0.0
        if "heal" in move.flags and move.target in ("self", "allies"):
            return RECOVER if threat < ours.hp < 0.5 and threat < SAFE else 0.0
        if threat >= ours.hp:
            return 0.0
        if has_room(self._dex, move.side_condition, self._theirs):
            return HAZARD if self._theirs.reserves >= 3 else 0.0
        if move.target == "self" and threat < SAFE * ours.hp:
            raised = [stat for stat in ("atk", "spa") if move.boosts.get(stat, 0) > 0]
            return SET_UP if any(ours.boosts.get(stat, 0) < 2 for stat in raised) else 0.0
        healthy = [
            foe
            for foe in targets
            if not foe.status and can_afflict(self._dex, move, foe, self._theirs)
        ]
        # Not twice running: if it failed, something that we cannot see is in the way.
        if move.status and healthy and seen.last_move != move.id:
            return AFFLICT * accuracy(move)
        return self._clearing(move)

    def _clearing(self, move: MoveData) -> float:
        littered = self._ours.reserves >= 2 and any(h in MOST_LAYERS for h in self._ours.hazards)
        return HAZARD if littered and move.id in HAZARD_REMOVERS else 0.0
