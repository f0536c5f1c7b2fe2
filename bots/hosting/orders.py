"""Turns a poke-env order, which names moves and Pokémon, into the id of an action."""

import re
from typing import Any

from battle.actions import GIMMICK_LABELS, MEGAS
from battle.dex import listed_move_id, to_id

Message = dict[str, Any]


def action_id(order: str, message: Message) -> str:
    """The order itself if no action matches, so that the refusal shows what was asked for."""
    choice = order.strip().removeprefix("/choose ").removeprefix("/")
    actions = message["actions"]
    if message["phase"] == "preview":
        # Showdown fills in a short list and trims a long one.
        wanted = "team " + "".join(re.findall(r"\d", choice))
        found = (a for a in actions if a["id"].startswith(wanted) or wanted.startswith(a["id"]))
    else:
        slots = [slot.strip() for slot in choice.split(",")]
        team = message["request"]["side"]["pokemon"]
        found = (a for a in actions if _matches(slots, a["parts"], team))
    return next((str(action["id"]) for action in found), choice)


def _matches(slots: list[str], parts: list[Message], team: list[Message]) -> bool:
    if len(slots) < len(parts) and slots != ["default"]:
        # Showdown passes for the slots that have nothing to choose.
        parts = [part for part in parts if part["kind"] != "pass"]
        return len(slots) == len(parts) and _matches(slots, parts, team)
    return all(_slot_matches(slot, part, team) for slot, part in zip(slots, parts, strict=False))


def _slot_matches(slot: str, part: Message, team: list[Message]) -> bool:
    kind, _, rest = slot.partition(" ")
    if kind == "default":
        return True
    if kind != part["kind"]:
        return False
    if kind == "switch":
        name = team[part["slot"] - 1]["ident"].partition(": ")[2]
        return to_id(rest) in (str(part["slot"]), to_id(name), to_id(part["species"]))
    return kind == "pass" or _move_matches(rest.split(), part)


def _move_matches(words: list[str], part: Message) -> bool:
    named, *options = words or [""]
    gimmick = next((word for word in options if word in GIMMICK_LABELS), None)
    target = next((int(word) for word in options if re.fullmatch(r"[+-]?\d", word)), None)
    move = listed_move_id(named)
    is_hidden_power = move.startswith("hiddenpower") and part["move"].startswith("hiddenpower")
    return (
        (move in (str(part["slot"]), part["move"]) or is_hidden_power)
        and (gimmick == part["gimmick"] or (gimmick == "mega" and part["gimmick"] in MEGAS))
        # Poke-env guesses at which moves take a target.
        and (target is None or part["target"] in (None, target))
    )
