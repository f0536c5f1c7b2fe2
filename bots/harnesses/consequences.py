"""A play's rollouts in words: wins and losses first, then knockouts, HP and other effects."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from pokeladder.battle.rollouts.api import Consequences, Rollout
from pokeladder.battle.view.history import parse_event
from pokeladder.battle.view.narration import narrate

MOST_EFFECTS = 4
# An effect that is rarer than this is left out.
LEAST_SHARE = 0.2
EFFECTS = (
    *("cant", "-miss", "-immune", "-status", "-curestatus", "-boost", "-unboost", "-setboost"),
    *("-weather", "-fieldstart", "-fieldend", "-sidestart", "-sideend", "-start", "-prepare"),
    *("-activate", "-enditem", "-mustrecharge"),
)


def describe(consequences: Consequences, side: str) -> str:
    rollouts, total = consequences.rollouts, len(consequences.rollouts)
    wins, losses = consequences.wins, consequences.losses
    sentences = [f"Won {wins} of {total} rollouts and lost {losses}"]
    fainted = Counter(who for rollout in rollouts for who in _subjects(rollout, "faint"))
    knockouts = [f"{_named(who, side)} fainted in {n}" for who, n in fainted.most_common()]
    sentences.append(", ".join(knockouts) or "nobody fainted")
    if left := list(_hp_left(rollouts, side, fainted)):
        sentences.append(f"HP left when standing, on average: {', '.join(left)}")
    effects = Counter(effect for rollout in rollouts for effect in _effects(rollout, side))
    common = [(e, n) for e, n in effects.most_common(MOST_EFFECTS) if n >= LEAST_SHARE * total]
    sentences += [f"{effect} in {n}" for effect, n in common]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _subjects(rollout: Rollout, *kinds: str) -> list[tuple[str, str]]:
    """Each once, as (side, name)."""
    events = (event for event in map(parse_event, rollout.log) if event.kind in kinds)
    return list(dict.fromkeys((e.args[0][:2], e.args[0].partition(": ")[2]) for e in events))


def _named(who: tuple[str, str], side: str) -> str:
    return f"your {who[1]}" if who[0] == side else f"the foe's {who[1]}"


def _hp_left(
    rollouts: tuple[Rollout, ...], side: str, fainted: Counter[tuple[str, str]]
) -> Iterator[str]:
    touched = Counter(who for each in rollouts for who in _subjects(each, "-damage", "-heal"))
    for who, times in touched.most_common():
        left = [(each.own_hp if who[0] == side else each.foe_hp).get(who[1]) for each in rollouts]
        # One that was only guessed at, and came in once, says little.
        if any(left) and (times >= LEAST_SHARE * len(rollouts) or who in fainted):
            yield f"{_named(who, side)} {max(1, round(fmean(filter(None, left))))}%"


def _effects(rollout: Rollout, side: str) -> list[str]:
    found, move = [], ""
    for line in rollout.log:
        event = parse_event(line)
        if event.kind == "move":
            user = (event.args[0][:2], event.args[0].partition(": ")[2])
            move = f"the {event.args[1]} of {_named(user, side)}"
        elif event.kind == "-fail" and move and "unboost" not in event.args:
            found.append(f"{move} failed")
        elif event.kind in EFFECTS:
            found += [sentence.removesuffix(".") for sentence in narrate([line], side)]
    return list(dict.fromkeys(found))
