"""Protocol lines as plain sentences."""

import re

from pokeladder.battle.base.seats import partner_of
from pokeladder.battle.view import history

STATUS_NAMES = {
    "brn": "burned",
    "par": "paralysed",
    "slp": "asleep",
    "frz": "frozen",
    "psn": "poisoned",
    "tox": "badly poisoned",
}
STAT_NAMES = {"atk": "Atk", "def": "Def", "spa": "SpA", "spd": "SpD", "spe": "Spe"}
WEATHER_NAMES = {
    "RainDance": "rain",
    "SunnyDay": "sun",
    "Sandstorm": "sandstorm",
    "Snowscape": "snow",
    "PrimordialSea": "heavy rain",
    "DesolateLand": "extreme sun",
    "DeltaStream": "strong winds",
}
PLAIN_NAMES = STATUS_NAMES | STAT_NAMES | WEATHER_NAMES
CAUSE_NAMES = {"brn": "its burn", "psn": "poison", "drain": "draining", "stealeat": "being eaten"}
IDENT = re.compile(r"(p[1-4])[a-c]?: (.+)")

# {0}, {1}... are the line's arguments, with Pokémon and effects in plain words.
SENTENCES = {
    "faint": "{0} fainted",
    "cant": "{0} could not move ({1})",
    "swap": "{0} changed places with its partner",
    "-miss": "{0} missed",
    "-fail": "it failed",
    "-immune": "{0} was not affected",
    "-crit": "a critical hit on {0}",
    "-supereffective": "it was super effective on {0}",
    "-resisted": "{0} resisted it",
    "-hitcount": "it hit {1} time(s)",
    "-status": "{0} is now {1}",
    "-curestatus": "{0} is no longer {1}",
    "-boost": "{0} gained +{2} {1}",
    "-unboost": "{0} lost {2} {1}",
    "-setboost": "{0} now has +{2} {1}",
    "-clearboost": "{0} lost its stat changes",
    "-clearallboost": "all stat changes were removed",
    "-item": "{0} holds {1}",
    "-enditem": "{0} used or lost its {1}",
    "-ability": "{0} has {1}",
    "-activate": "{1} took effect for {0}",
    "-singleturn": "{0} has {1} this turn",
    "-start": "{1} began on {0}",
    "-end": "{1} ended on {0}",
    "-prepare": "{0} is preparing {1}",
    "-mustrecharge": "{0} must recharge",
    "-transform": "{0} transformed into {1}",
    "-formechange": "{0} became {1}",
    "-terastallize": "{0} Terastallized to {1}",
    "-mega": "{0} Mega Evolved",
    "-zpower": "{0} used its Z-Power",
    "-fieldstart": "{0} began",
    "-fieldend": "{0} ended",
    "-swapsideconditions": "the sides' conditions were swapped",
}


# A player's side; or for an onlooker, each side's possessive, as in {"p1": "minimax's"}.
Viewer = str | dict[str, str]


def recent_lines(log: list[str]) -> list[str]:
    """From the start of the last whole turn."""
    turns = [index for index, line in enumerate(log) if line.startswith("|turn|")]
    return log[turns[-2] if len(turns) > 1 else 0 :]


def narrate(lines: list[str], side: Viewer) -> list[str]:
    """One paragraph for each move or switch, with what followed from it."""
    paragraphs: list[str] = []
    fresh = True
    for event in map(history.parse_event, lines):
        fresh = fresh or event.kind in ("", "move", "switch", "drag", "cant")
        if sentence := _sentence(event, side):
            # An agent's name keeps its case.
            named = isinstance(side, dict) and sentence.startswith((*{*side.values()} - {"your"},))
            sentence = f"{sentence if named else sentence[0].upper() + sentence[1:]}."
            paragraphs.append(sentence if fresh else f"{paragraphs.pop()} {sentence}")
            fresh = False
    return paragraphs


def _sentence(event: history.Event, side: Viewer) -> str | None:
    if "silent" in event.tags or "upkeep" in event.tags:
        return None
    sentence = _describe(event, [_plain(arg, side) for arg in event.args], side)
    cause = history.effect_name(event.tags.get("from", ""))
    if sentence and cause and cause != "lockedmove":
        return f"{sentence} (from {CAUSE_NAMES.get(cause, cause)})"
    return sentence


def _describe(event: history.Event, words: list[str], side: Viewer) -> str | None:
    match event.kind, event.args:
        case "move", [user, move, target] if target != user and IDENT.match(target):
            return f"{words[0]} used {move} on {words[2]}"
        case "move", [_, move, *_]:
            return f"{words[0]} used {move}"
        case "switch" | "drag", [ident, details, *_]:
            entered = "came in" if event.kind == "switch" else "was dragged in"
            return f"{_whose(ident, side)} {history.parse_details(details)[0]} {entered}"
        case "replace", [ident, details, *_]:
            return f"{_whose(ident, side)} {history.parse_details(details)[0]} dropped its Illusion"
        case "detailschange", [_, details, *_]:
            return f"{words[0]} became {history.parse_details(details)[0]}"
        case "-damage" | "-heal" | "-sethp", [_, condition, *_]:
            hp, max_hp, _ = history.parse_health(condition)
            percent = max(1, round(100 * hp / max_hp)) if max_hp else 0
            verb = {"-damage": "fell", "-heal": "healed", "-sethp": "went"}[event.kind]
            return f"{words[0]} {verb} to {percent}%"
        case "-start", [_, "typechange", types]:
            return f"{words[0]} became {types} type"
        case "-boost" | "-unboost", [_, _, "0"]:
            return None
        case "-weather", [weather]:
            return "the weather cleared" if weather == "none" else f"the weather became {words[0]}"
        case "-sidestart" | "-sideend", [ident, _]:
            verb = "began" if event.kind == "-sidestart" else "ended"
            return f"{words[1]} {verb} on {_whose(ident, side)} side"
    template = SENTENCES.get(event.kind)
    return template.format(*words, "", "", "") if template else None


def _whose(ident: str, side: Viewer) -> str:
    if isinstance(side, dict):
        return side[ident[:2]]
    if ident.startswith(side):
        return "your"
    return "your partner's" if ident.startswith(partner_of(side)) else "the foe's"


def _plain(argument: str, side: Viewer) -> str:
    if ident := IDENT.match(argument):
        return f"{_whose(argument, side)} {ident[2]}"
    return PLAIN_NAMES.get(argument) or history.effect_name(argument)
