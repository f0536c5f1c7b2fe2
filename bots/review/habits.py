"""Counts what one side did in one game, out of its chances to do it, from its own view."""

from collections import defaultdict
from dataclasses import dataclass, field

from pokeladder.battle.play.asking import Decision
from pokeladder.battle.showdown.actions import Part
from pokeladder.battle.showdown.dex import MoveData, to_id
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon
from pokeladder.bots.reference.damage import chosen_move, damage, fighter, struck

# The type that an ability stops, once it has been shown.
ABSORBED = {
    **dict.fromkeys(("levitate", "eartheater"), "Ground"),
    **dict.fromkeys(("flashfire", "wellbakedbody"), "Fire"),
    **dict.fromkeys(("waterabsorb", "stormdrain", "dryskin"), "Water"),
    **dict.fromkeys(("voltabsorb", "lightningrod", "motordrive"), "Electric"),
    "sapsipper": "Grass",
}
# With one of these the type chart may not hold, so no attack is called immune.
CHART_BREAKERS = {
    *("scrappy", "mindseye", "moldbreaker", "teravolt", "turboblaze", "normalize", "liquidvoice"),
    *("aerilate", "pixilate", "refrigerate", "galvanize", "dragonize"),
}
# The damage formula is rough. A knockout is on offer with this much to spare, and is tried for
# with this much of what it needs.
SURE, NEAR = 1.25, 0.8
LEAST_ACCURACY = 90
UNRELIABLE = {"fakeout", "firstimpression", "focuspunch", "suckerpunch", "thunderclap", "upperhand"}
# Tera is early up to this turn, by the number of places on a side.
EARLY_TURNS = {1: 3, 2: 1}


@dataclass(slots=True)
class Count:
    chances: int = 0
    # A turn for each time.
    turns: list[int] = field(default_factory=list)


class Habits:
    def __init__(self) -> None:
        self.counts = defaultdict[str, Count](Count)

    def _count(self, habit: str, turn: int, did: bool) -> None:
        self.counts[habit].chances += 1
        self.counts[habit].turns += [turn] * did

    def see(self, seen: Observation, decision: Decision) -> None:
        if not decision.was_asked or decision.refused:
            return
        self._count("autopilot", seen.turn, decision.source == "autopilot")
        if seen.phase != "move":
            return
        chosen = next(action for action in seen.actions if action.id == decision.action).parts
        offered = [{action.parts[place] for action in seen.actions} for place in range(len(chosen))]
        self._see_tera(seen, chosen, offered)
        if decision.source == "autopilot":
            return
        is_counted = False
        for place, (part, parts) in enumerate(zip(chosen, offered, strict=True)):
            kinds = {each.kind for each in parts}
            for habit, is_open, did in (
                ("switch", {"move", "switch"} <= kinds, part.kind == "switch"),
                (
                    "immune",
                    len({_is_immune(seen, place, each) for each in parts}) > 1,
                    _is_immune(seen, place, part),
                ),
                (
                    "partner",
                    any(_hits_partner(seen, place, each, chosen) for each in parts),
                    _hits_partner(seen, place, part, chosen),
                ),
            ):
                if is_open:
                    self._count(habit, seen.turn, did)
                    is_counted |= did
        # A knockout lost to one of those habits is put down to that habit alone.
        if not is_counted and _offers_knockout(seen, offered):
            self._count("knockout", seen.turn, not _tries_knockout(seen, chosen))

    def _see_tera(
        self, seen: Observation, chosen: tuple[Part, ...], offered: list[set[Part]]
    ) -> None:
        if any(part.gimmick == "terastallize" for parts in offered for part in parts):
            spends = any(part.gimmick == "terastallize" for part in chosen)
            is_early = spends and seen.turn <= EARLY_TURNS[len(chosen)]
            self.counts["tera"] = Count(1, [seen.turn] * spends)
            self.counts["early_tera"] = Count(1, [seen.turn] * is_early)

    def close(self, has_lost: bool, last_turn: int) -> dict[str, Count]:
        if has_lost and "tera" in self.counts:
            self._count("unspent_tera", last_turn, not self.counts["tera"].turns)
        return dict(self.counts)


def _attack(seen: Observation, place: int, part: Part) -> MoveData | None:
    if part.kind != "move":
        return None
    move = chosen_move(seen.dex, seen.state.own.active[place], part)
    return move if move and move.category != "Status" else None


def _is_stopped(seen: Observation, move: MoveData, user: Pokemon, target: Pokemon) -> bool:
    is_grounded = move.type == "Ground" and (
        move.id == "thousandarrows"
        or any(condition.name == "Gravity" for condition in seen.state.field)
        or "smackdown" in map(to_id, target.volatiles)
    )
    if move.type_varies or is_grounded or to_id(user.ability or "") in CHART_BREAKERS:
        return False
    return (
        not seen.dex.effectiveness(move.type, target.types)
        or ABSORBED.get(to_id(target.ability or "")) == move.type
        or (move.type == "Ground" and target.item == "Air Balloon")
    )


def _foes_reached(seen: Observation, move: MoveData, part: Part) -> list[Pokemon]:
    foes = seen.state.foe.active
    standing = [foe for foe in foes if not foe.fainted]
    if not part.target or move.target.startswith("all"):
        return standing
    if part.target < 0:
        return []
    return standing if foes[part.target - 1].fainted else [foes[part.target - 1]]


def _is_immune(seen: Observation, place: int, part: Part) -> bool:
    """Whether no foe that it reaches can be hurt by it, for all that the player has been shown."""
    if not (move := _attack(seen, place, part)):
        return False
    user, foes = seen.state.own.active[place], _foes_reached(seen, move, part)
    return bool(foes) and all(
        not foe.may_be_disguised and _is_stopped(seen, move, user, foe) for foe in foes
    )


def _hits_partner(seen: Observation, place: int, part: Part, chosen: tuple[Part, ...]) -> bool:
    move = _attack(seen, place, part)
    if len(chosen) < 2 or not move or move.id == "pollenpuff":
        return False
    user, partner = seen.state.own.active[place], seen.state.own.active[1 - place]
    beside = chosen[1 - place]
    guard = seen.dex.move(beside.move or "")
    is_safe = (
        partner.fainted
        or beside.kind == "switch"
        or bool(guard and guard.protects)
        or partner.ability == "Telepathy"
        or _is_stopped(seen, move, user, partner)
    )
    return not is_safe and (move.target == "allAdjacent" or (part.target or 0) < 0)


def _blows(seen: Observation, place: int, part: Part) -> dict[int, float]:
    """By a foe's place, the share of the HP that it has left which this takes."""
    if not (move := _attack(seen, place, part)):
        return {}
    dex, state = seen.dex, seen.state
    ours, foes = ([fighter(dex, one) for one in seat.active] for seat in (state.own, state.foe))
    target = (
        None if (part.target or 0) > 0 and foes[(part.target or 0) - 1].hp <= 0 else part.target
    )
    return {
        at: share * damage(dex, move, ours[place], foe) / foe.hp
        for victim, share in struck(move, target, place, ours, foes)
        for at, foe in enumerate(foes)
        if victim is foe
        and not _is_stopped(seen, move, state.own.active[place], state.foe.active[at])
    }


def _offers_knockout(seen: Observation, offered: list[set[Part]]) -> bool:
    def is_reliable(place: int, part: Part) -> bool:
        move = _attack(seen, place, part)
        return (
            move is not None
            and not (part.gimmick or move.self_destructs or move.power_varies)
            and (move.accuracy or 100) >= LEAST_ACCURACY
            and move.id not in UNRELIABLE
            and not move.flags & {"charge", "futuremove"}
        )

    return any(
        blow >= SURE and "substitute" not in map(to_id, seen.state.foe.active[at].volatiles)
        for place, parts in enumerate(offered)
        for part in parts
        if is_reliable(place, part)
        for at, blow in _blows(seen, place, part).items()
    )


def _tries_knockout(seen: Observation, chosen: tuple[Part, ...]) -> bool:
    """An attack whose power the formula does not know is given the benefit of the doubt."""
    taken = defaultdict[int, float](float)
    for place, part in enumerate(chosen):
        move = _attack(seen, place, part)
        if move and (move.power_varies or part.gimmick in ("zmove", "dynamax")):
            return True
        for at, blow in _blows(seen, place, part).items():
            taken[at] += blow
    return any(blow >= NEAR for blow in taken.values())
