"""Protocol lines as plain sentences."""

import re

from pokeladder.battle.base.seats import partner_of
from pokeladder.battle.view import history
from pokeladder.battle.view.corrections import BINDING_MAX_MOVES
from pokeladder.battle.view.state import whole_percent
from pokeladder.battle.view.tracker import BINDING_MOVES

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
# Volatiles that the protocol gives as ids, with a count or a stat on the end.
VOLATILE_NAMES = {
    **{f"perish{count}": f"perish count {count}" for count in range(4)},
    **{f"stockpile{count}": f"Stockpile {count}" for count in range(1, 4)},
    **{f"fallen{count}": f"Supreme Overlord ({count} fallen)" for count in range(1, 6)},
    **{f"protosynthesis{s}": f"Protosynthesis ({n} raised)" for s, n in STAT_NAMES.items()},
    **{f"quarkdrive{s}": f"Quark Drive ({n} raised)" for s, n in STAT_NAMES.items()},
}
PLAIN_NAMES = STATUS_NAMES | STAT_NAMES | WEATHER_NAMES | VOLATILE_NAMES
CAUSE_NAMES = {
    "brn": "its burn",
    "psn": "poison",
    "tox": "poison",
    "drain": "draining",
    "stealeat": "being eaten",
    "gem": "powering a move",
    "highjumpkick": "crashing",
    "jumpkick": "crashing",
    "axekick": "crashing",
    "supercellslam": "crashing",
    "mindblown": "Mind Blown",
    "steelbeam": "Steel Beam",
    "chloroblast": "Chloroblast",
}
HINDRANCES = {
    "partiallytrapped": "partially trapped",
    "nopp": "no PP left",
    "flinch": "it flinched",
    "recharge": "recharging",
}
# Their `-activate` lines name the victim, where most name the one who gains.
HARMS = {
    *BINDING_MOVES,
    *BINDING_MAX_MOVES,
    *("Eerie Spell", "Feint", "G-Max Depletion", "Gravity", "Grudge", "Powder", "Quash", "Spite"),
    "Sticky Web",
}
HP_VERBS = {"-damage": "fell to", "-heal": "healed to", "-sethp": "went to"}
IDENT = re.compile(r"(p[1-4])[a-c]?: (.+)")

# {0}, {1}... are the line's arguments, with Pokémon and effects in plain words.
SENTENCES = {
    "faint": "{0} fainted",
    "swap": "{0} changed places with its partner",
    "-miss": "{0} missed",
    "-fail": "it failed",
    "-notarget": "it had no target",
    "-ohko": "it was a one-hit knockout",
    "-block": "{0} was protected by {1}",
    "-immune": "{0} was not affected",
    "-crit": "a critical hit on {0}",
    "-supereffective": "it was super effective on {0}",
    "-resisted": "{0} resisted it",
    "-hitcount": "it hit {1} time(s)",
    "-status": "{0} is now {1}",
    "-curestatus": "{0} is no longer {1}",
    "-boost": "{0} gained +{2} {1}",
    "-unboost": "{0} lost {2} {1}",
    "-clearpositiveboost": "{0} lost its raised stats",
    "-clearnegativeboost": "{0} had its lowered stats restored",
    "-invertboost": "{0} had its stat changes reversed",
    "-copyboost": "{0} copied the stat changes of {1}",
    "-swapboost": "{0} swapped stat changes with {1}",
    "-cureteam": "{0} cured its team",
    "-endability": "{0} had its ability suppressed",
    "-clearboost": "{0} lost its stat changes",
    "-clearallboost": "all stat changes were removed",
    "-item": "{0} holds {1}",
    "-enditem": "{0} used or lost its {1}",
    "-ability": "{0} has {1}",
    "-activate": "{1} took effect for {0}",
    "-fieldactivate": "{0} took effect",
    "-singleturn": "{0} has {1} this turn",
    "-start": "{1} began on {0}",
    "-end": "{1} ended on {0}",
    "-prepare": "{0} is preparing {1}",
    "-mustrecharge": "{0} must recharge",
    "-transform": "{0} transformed into {1}",
    "-formechange": "{0} became {1}",
    "-terastallize": "{0} Terastallized to {1}",
    "-mega": "{0} Mega Evolved",
    "-primal": "{0} took its Primal forme",
    "-burst": "{0} used Ultra Burst",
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
    # Every change of HP is told, or the last figure would not be the position's.
    if "upkeep" in event.tags or ("silent" in event.tags and event.kind not in HP_VERBS):
        return None
    sentence = _describe(event, [_plain(arg, side) for arg in event.args], side)
    cause = history.effect_name(event.tags.get("from", ""))
    if sentence and cause and cause != "lockedmove":
        name = CAUSE_NAMES.get(cause) or _plain(cause.removeprefix("pokemon: "), side)
        return f"{sentence} (from {name})"
    return sentence


def _describe(event: history.Event, words: list[str], side: Viewer) -> str | None:
    match event.kind, event.args:
        case "move", [_, move, *_] if "spread" in event.tags:
            # Its line names one target at random. The lines that follow name each.
            return f"{words[0]} used {move}, a spread move"
        case "move", [user, move, target] if target != user and IDENT.match(target):
            return f"{words[0]} used {move} on {words[2]}"
        case "move", [_, move, *_]:
            return f"{words[0]} used {move}"
        case "cant", [_, _, move] if "of" in event.tags:
            # The subject is the one whose ability stopped another's move.
            stopped = _plain(event.tags["of"], side)
            return f"{stopped} could not use {move}, because {words[0]} has {words[1]}"
        case "cant", [_, why, *move]:
            tried = f"use {move[0]}" if any(move) else "move"
            return f"{words[0]} could not {tried} ({HINDRANCES.get(why, words[1])})"
        case "switch" | "drag", [ident, details, *_]:
            entered = "came in" if event.kind == "switch" else "was dragged in"
            return f"{_whose(ident, side)} {history.parse_details(details)[0]} {entered}"
        case "replace", [ident, details, *_]:
            return f"{_whose(ident, side)} {history.parse_details(details)[0]} dropped its Illusion"
        case "detailschange", [_, details, *_]:
            return f"{words[0]} became {history.parse_details(details)[0]}"
        case "-damage" | "-heal" | "-sethp", [_, condition, *_]:
            hp, max_hp, _ = history.parse_health(condition)
            verb = "is at" if "silent" in event.tags else HP_VERBS[event.kind]
            return f"{words[0]} {verb} {whole_percent(hp, max_hp) if max_hp else 0}%"
        case "-boost" | "-unboost", [_, _, "0"]:
            return None
        case "-setboost", [_, _, stages]:
            # Anger Point's line says 12.
            return f"{words[0]} now has +{min(6, int(stages))} {words[1]}"
        case "-weather", [weather]:
            return "the weather cleared" if weather == "none" else f"the weather became {words[0]}"
        case "-sidestart" | "-sideend", [ident, _]:
            verb = "began" if event.kind == "-sidestart" else "ended"
            return f"{words[1]} {verb} on {_whose(ident, side)} side"
    template = _special_sentence(event) or SENTENCES.get(event.kind)
    return template.format(*words, "", "", "") if template else None


def _special_sentence(event: history.Event) -> str | None:
    """Where the usual sentence for a kind of line would mislead."""
    match event.kind, [history.effect_name(argument) for argument in event.args]:
        case "-miss", [_, target] if target:
            return "{0} missed {1}"
        case "-fail", [_, "unboost", _]:
            # The same move may still lower another.
            return "{0} did not have its {2} lowered"
        case "-fail", [_, "unboost"]:
            return "{0} did not have its stats lowered"
        case "-item", ["", _]:
            return "an opposing Pokémon was seen to hold {1}"
        case "-ability", _ if "fail" in event.tags:
            return "{0} has {1}, which failed"
        case "-start", [_, "typechange", *types]:
            return "{0} became {2} type" if types else "{0} changed type"
        case "-start", [_, "typeadd", _]:
            return "{0} gained the {2} type"
        case "-start", [_, "Future Sight" | "Doom Desire"]:
            return "it will strike in two turns"
        case "-end", [_, "Future Sight" | "Doom Desire"]:
            return "{1} reached {0}"
        case "-start", [_, "Disable", _]:
            return "{0} had its {2} disabled"
        case "-start" | "-activate", [_, "Mimic" | "Sketch", _]:
            return "{0} learned {2}"
        case "-start", [_, effect] if effect.startswith("perish"):
            return "{0} is at {1}"
        case "-activate", [_, "Poltergeist", _]:
            return "{0} holds {2}"
        case "-activate", [_, "trapped"]:
            return "{0} can no longer switch out"
        case "-activate", [_, "confusion"]:
            return "{0} is confused"
        case "-activate", [_, "Attract"]:
            # It may move all the same.
            return "{0} is in love"
        case "-activate", [_, "healreplacement"]:
            return "{0} will heal its replacement"
        case "-activate", ["", _]:
            return "{1} took effect"
        case "-activate", [_, effect, *_] if effect in HARMS or "broken" in event.tags:
            return "{1} took effect against {0}"
    return None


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
