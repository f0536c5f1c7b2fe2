"""Every legal choice, read from Showdown's request and written in slot numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations, product
from typing import Any, Literal

from pokeladder.battle.base.seats import first_position
from pokeladder.battle.showdown.dex import Dex, listed_move_id

Request = dict[str, Any]
Phase = Literal["preview", "move", "switch"]

GIMMICK_FLAGS = {
    "canTerastallize": "terastallize",
    "canMegaEvo": "mega",
    "canMegaEvoX": "megax",
    "canMegaEvoY": "megay",
    "canUltraBurst": "ultra",
}
MEGAS = ("mega", "megax", "megay")
GIMMICK_LABELS = {
    "terastallize": "Terastallize and use",
    "mega": "Mega Evolve and use",
    "megax": "Mega Evolve (X) and use",
    "megay": "Mega Evolve (Y) and use",
    "ultra": "Ultra Burst and use",
    "dynamax": "Dynamax and use",
    "zmove": "Use the Z-Move",
}


@dataclass(frozen=True, slots=True)
class Part:
    """What one active slot does; at team preview, one pick.

    `target` is 1 or 2 for a foe's position, and -1 or -2 for one of our own.
    """

    kind: Literal["move", "switch", "pass", "pick"]
    slot: int | None = None
    move: str | None = None
    species: str | None = None
    target: int | None = None
    gimmick: str | None = None


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    label: str
    parts: tuple[Part, ...]


PASS = Action("pass", "Pass", (Part("pass"),))


def phase_of(request: Request) -> Phase:
    if request.get("teamPreview"):
        return "preview"
    return "switch" if "forceSwitch" in request else "move"


def legal_actions(request: Request, dex: Dex | None = None) -> list[Action]:
    """In slot order: plain moves, their variants, then switches; foes before allies as targets.

    A request gives Max Moves by id. The labels have their names if there is a `dex`.
    """
    team = request["side"]["pokemon"]
    match phase_of(request):
        case "preview":
            species = tuple(map(_species, team))
            return list(_picks(species, request.get("maxChosenTeamSize") or len(team)))
        case "switch":
            flags = request["forceSwitch"]
            options = [_replacements(team, i) if flag else [PASS] for i, flag in enumerate(flags)]
            rows = [row for row in product(*options) if _fills_the_gaps(row, flags, team)]
        case "move":
            options = [_turn_options(request, i, dex) for i in range(len(request["active"]))]
            if len(options) == 1:
                return options[0]
            rows = list(product(*options))
    return [_joined(row, team) for row in rows if _go_together(row)]


def joint_actions(requests: list[Request], options: list[list[Action]]) -> list[Action]:
    """For one agent that chooses for two partners. Neither's choice limits the other's."""
    on_field = [request["side"]["pokemon"][0] for request in requests]
    return [_joined(row, on_field) for row in product(*options)]


def _species(pokemon: dict[str, Any]) -> str:
    details: str = pokemon["details"]
    return details.partition(",")[0]


def _fainted(pokemon: dict[str, Any]) -> bool:
    condition: str = pokemon["condition"]
    return condition.endswith(" fnt")


# There are up to 720, and a pool's teams come up game after game.
@lru_cache(64)
def _picks(team: tuple[str, ...], count: int) -> list[Action]:
    picks = [Part("pick", slot, species=species) for slot, species in enumerate(team, 1)]
    return [
        Action(
            "team " + "".join(str(pick.slot) for pick in order),
            "Bring " + ", ".join(str(pick.species) for pick in order),
            order,
        )
        for order in permutations(picks, min(count, len(team)))
    ]


def _turn_options(request: Request, index: int, dex: Dex | None) -> list[Action]:
    team, active = request["side"]["pokemon"], request["active"][index]
    # A Tatsugiri inside Dondozo still has its moves listed.
    if _fainted(team[index]) or team[index].get("commanding"):
        return [PASS]
    side, partner = request["side"]["id"], request.get("ally")
    position, on_field = index + first_position(side), team[: len(request["active"])]
    if partner:
        on_field.insert(1 - position, partner["pokemon"][0])
    usable = _usable_moves(active, dex)
    if len(on_field) == 1:
        moves = [_move(slot, names, None, gimmick, "") for gimmick, slot, names, _ in usable]
    else:
        moves = [
            _move(slot, names, target, gimmick, _ally(on_field, target))
            for gimmick, slot, names, aim in usable
            for target in _targets(aim, position)
        ]
    return moves if active.get("trapped") else moves + _switches(team)


def _usable_moves(
    active: dict[str, Any], dex: Dex | None
) -> Iterator[tuple[str | None, int, tuple[str, str], str | None]]:
    """Each as (gimmick, slot, the move in that slot and the move used, its kind of target)."""
    moves = active["moves"]
    max_moves = active.get("maxMoves", {}).get("maxMoves", [])
    forms: dict[str | None, list[Any]] = {None: moves}
    forms |= {gimmick: moves for flag, gimmick in GIMMICK_FLAGS.items() if active.get(flag)}
    forms["zmove"] = active.get("canZMove") or []
    if max_moves:
        forms["dynamax" if active.get("canDynamax") else None] = max_moves
    for gimmick, entries in forms.items():
        for slot, entry in enumerate(entries, 1):
            if entry and not entry.get("disabled"):
                used = (
                    dex.moves[entry["move"]].name if dex and entries is max_moves else entry["move"]
                )
                # A locked move has no `target`, and takes none.
                yield gimmick, slot, (moves[slot - 1]["move"], used), entry.get("target")


def _targets(aim: str | None, index: int) -> list[int | None]:
    itself, partner = -(index + 1), index - 2
    choices: dict[str | None, list[int | None]] = {
        "normal": [1, 2, partner],
        "any": [1, 2, partner],
        "adjacentFoe": [1, 2],
        "adjacentAlly": [partner],
        "adjacentAllyOrSelf": [itself, partner],
    }
    return choices.get(aim, [None])


def _ally(team: list[dict[str, Any]], target: int | None) -> str:
    return _species(team[-target - 1]) if target and target < 0 else ""


# The same few come up turn after turn, and making one costs more than finding it.
@lru_cache(8192)
def _move(
    slot: int, names: tuple[str, str], target: int | None, gimmick: str | None, ally: str
) -> Action:
    name, used = names
    label = f"{GIMMICK_LABELS[gimmick] if gimmick else 'Use'} {used}"
    if used != name:
        label += f" (from {name})"
    if target:
        label += f" on foe {target}" if target > 0 else f" on your {ally}"
    choice = " ".join(str(word) for word in ("move", slot, target, gimmick) if word)
    part = Part("move", slot, listed_move_id(name), target=target, gimmick=gimmick)
    return Action(choice, label, (part,))


def _switches(team: list[dict[str, Any]]) -> list[Action]:
    return [
        _switch(slot, pokemon["details"], "Switch to")
        for slot, pokemon in enumerate(team, 1)
        if not pokemon["active"] and not _fainted(pokemon)
    ]


@lru_cache(8192)
def _switch(slot: int, details: str, verb: str) -> Action:
    species = details.partition(",")[0]
    return Action(f"switch {slot}", f"{verb} {species}", (Part("switch", slot, species=species),))


def _replacements(team: list[dict[str, Any]], index: int) -> list[Action]:
    if team[index].get("reviving"):
        return [
            _switch(slot, p["details"], "Revive") for slot, p in enumerate(team, 1) if _fainted(p)
        ]
    return [*_switches(team), PASS]


def _fills_the_gaps(row: tuple[Action, ...], flags: list[bool], team: list[dict[str, Any]]) -> bool:
    """A slot may stay empty only once the reserves have run out. A revival counts as a switch."""
    owed = min(sum(flags), len(_switches(team)))
    for index, option in enumerate(row):
        if option is not PASS:
            if not owed and not team[index].get("reviving"):
                return False
            owed = max(0, owed - 1)
    return owed == 0


def _go_together(row: tuple[Action, ...]) -> bool:
    if len(row) == 1:
        return True
    one, other = row[0].parts[0], row[1].parts[0]
    if one.kind == other.kind == "switch":
        return one.slot != other.slot
    both_mega = one.gimmick in MEGAS and other.gimmick in MEGAS
    return not one.gimmick or (one.gimmick != other.gimmick and not both_mega)


def _joined(row: tuple[Action, ...], team: list[dict[str, Any]]) -> Action:
    if len(row) == 1:
        return row[0]
    one, other = row
    label = f"{_species(team[0])}: {one.label}; {_species(team[1])}: {other.label}"
    return Action(f"{one.id}, {other.id}", label, one.parts + other.parts)
