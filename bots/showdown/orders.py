"""Turns a choice in Showdown's words, which may name moves and Pokémon, into an action's id."""

import re
from functools import lru_cache
from itertools import chain

from pokeladder.battle.showdown.actions import (
    GIMMICK_LABELS,
    MEGAS,
    Action,
    Part,
    Request,
    phase_of,
)
from pokeladder.battle.showdown.dex import listed_move_id, to_id

# The other words that Showdown takes.
SYNONYMS = {"auto": "default", "skip": "pass", "terastal": "terastallize"} | dict.fromkeys(
    ("max", "gigantamax"), "dynamax"
)
TARGET = re.compile(r"[+-]?\d")


def action_id(order: str, actions: list[Action], request: Request) -> str:
    """The order itself if no action matches, so that the refusal shows what was asked for."""
    choice = order.strip().removeprefix("/choose ").removeprefix("/")
    if phase_of(request) == "preview":
        if choice.partition(" ")[0].rstrip("0123456789") not in ("team", "default", "auto"):
            return choice
        # Showdown fills in a short list and trims a long one.
        wanted = "team " + "".join(re.findall(r"\d", choice))
        found = (a for a in actions if a.id.startswith(wanted) or wanted.startswith(a.id))
    else:
        slots = [SYNONYMS.get(slot, slot) for slot in map(str.strip, choice.split(","))]
        team = request["side"]["pokemon"]
        # Most orders name a move by its id, so the actions that hold it are tried first.
        likely = [a for a in actions if a.parts[0].move and f" {a.parts[0].move}" in slots[0]]
        found = (a for a in chain(likely, actions) if _matches(slots, a.parts, team))
    return next((action.id for action in found), choice)


def _matches(slots: list[str], parts: tuple[Part, ...], team: list[Request]) -> bool:
    if len(slots) == len(parts) == 1:
        return _slot_matches(slots[0], parts[0], team)
    if slots[1:] == ["default"] and parts[0].kind == "pass" and slots[0] != "pass":
        # Older forks of poke-env put a lone choice first, whichever slot it is for.
        slots = slots[:1]
    if len(slots) < len(parts) and slots != ["default"]:
        # Showdown passes for the slots that have nothing to choose.
        parts = tuple(part for part in parts if part.kind != "pass")
        return len(slots) == len(parts) and _matches(slots, parts, team)
    return all(_slot_matches(slot, part, team) for slot, part in zip(slots, parts, strict=False))


def _slot_matches(slot: str, part: Part, team: list[Request]) -> bool:
    kind, _, rest = slot.partition(" ")
    if kind == "default":
        return True
    if kind != part.kind:
        return False
    if kind == "switch":
        name = team[(part.slot or 0) - 1]["ident"].partition(": ")[2]
        return _switch_matches(rest, part.slot, name, part.species or "")
    return kind == "pass" or _move_matches(rest, part)


@lru_cache(8192)
def _switch_matches(named: str, slot: int | None, name: str, species: str) -> bool:
    return to_id(named) in (str(slot), to_id(name), to_id(species))


def _is_an_option(word: str) -> bool:
    return word in GIMMICK_LABELS or TARGET.fullmatch(word) is not None


@lru_cache(8192)
def _move_matches(words: str, part: Part) -> bool:
    named, options = words.split(), []
    while len(named) > 1 and _is_an_option(last := SYNONYMS.get(named[-1], named[-1])):
        options.append(last)
        named.pop()
    if "".join(named).lower() == "conversion" and part.move == "conversion2" and "2" in options:
        named.append(options.pop())
    move = listed_move_id("".join(named))
    is_hidden_power = move.startswith("hiddenpower") and str(part.move).startswith("hiddenpower")
    if move not in (str(part.slot), part.move) and not is_hidden_power:
        return False
    gimmick = next((word for word in options if word in GIMMICK_LABELS), None)
    target = next((int(word) for word in options if TARGET.fullmatch(word)), None)
    same_gimmick = gimmick == part.gimmick or (gimmick == "mega" and part.gimmick in MEGAS)
    # Poke-env guesses at which moves take a target.
    return same_gimmick and (target is None or part.target in (None, target))
