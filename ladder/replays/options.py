"""A person's choices, each with what they need to know to pick it."""

from dataclasses import dataclass, replace
from typing import Any

from pokeladder.battle.showdown.actions import Part
from pokeladder.battle.view.state import Move, Pokemon, State

POWERS = ("Terastallize", "Mega Evolve", "Ultra Burst", "Dynamax", "Use the Z-Move")


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    text: str
    # The one of POWERS that it spends.
    power: str | None
    move: Move | None = None
    # Whether it is used as a Max Move or a Z-Move, which has figures of its own.
    is_powered: bool = False
    target: Pokemon | None = None


def target_of(part: Part, state: State) -> Pokemon | None:
    if not part.target:
        return None
    return (state.foe if part.target > 0 else state.own).active[abs(part.target) - 1]


def options_of(question: dict[str, Any], number: int, state: State) -> list[Option]:
    """For one of a stored question's `questions`.

    A move is not offered at a fainted Pokémon if it can be aimed at one that stands.
    """
    asked = question["questions"][number]
    place = int(asked["key"] == "slot2")
    # By label. Only a choice of moves has them.
    parts = {
        labels.split()[number]: Part(**each[place])
        for labels, action in question["legal"].items()
        if (each := question.get("parts", {}).get(action))
    }
    aimed = {label: target_of(part, state) for label, part in parts.items()}
    targets = {label: target for label, target in aimed.items() if target}
    unaimed = {label: replace(parts[label], target=None) for label in targets}
    useful = {unaimed[label] for label, target in targets.items() if not target.fainted}
    return [
        _option(label, text, parts.get(label), place, state)
        for label, text in asked["options"].items()
        if not (label in targets and targets[label].fainted and unaimed[label] in useful)
    ]


def _option(label: str, text: str, part: Part | None, place: int, state: State) -> Option:
    power = next((power for power in POWERS if text.startswith(power)), None)
    if part is None or part.kind != "move":
        return Option(label, text, power)
    user = state.own.active[place]
    move = next((move for move in user.moves if move.id == part.move), None)
    is_powered = "Dynamax" in user.volatiles or part.gimmick in ("dynamax", "zmove")
    return Option(label, text, power, move, is_powered, target_of(part, state))
