"""Reference bots with one flaw planted in them. They borrow nothing from the review."""

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.bots.reference import REFERENCE_BOTS, seen_by


def _attacks(seen, action):
    moves = [(part, seen.dex.move(part.move or "")) for part in action.parts]
    return [(part, move) for part, move in moves if move and move.category != "Status"]


def _is_plain(action):
    return not any(part.gimmick for part in action.parts)


def into_an_immunity(seen, usual):
    foe = seen.state.foe.active[0]
    for action in filter(_is_plain, seen.actions):
        for _, move in _attacks(seen, action):
            if not seen.dex.effectiveness(move.type, foe.types):
                return action


def spares_the_weak(seen, usual):
    if seen.state.foe.active[0].hp_percent < 50:
        moves = (a for a in seen.actions if a.parts[0].kind == "move" and _is_plain(a))
        return next((action for action in moves if not _attacks(seen, action)), None)


def hits_its_partner(seen, usual):
    for action in seen.actions:
        is_aimed = any((part.target or 0) < 0 for part, _ in _attacks(seen, action))
        if is_aimed and action.parts[1] == usual.parts[1]:
            return action


def switches_often(seen, usual):
    switches = [action for action in seen.actions if action.parts[0].kind == "switch"]
    return switches[seen.turn % len(switches)] if switches and seen.turn % 2 else None


def never_switches(seen, usual):
    if usual.parts[0].kind == "switch":
        return REFERENCE_BOTS["max-damage"](seen)


def spends_tera_at_once(seen, usual):
    return next((a for a in seen.actions if a.id == f"{usual.id} terastallize"), None)


def keeps_tera(seen, usual):
    return next(a for a in seen.actions if a.id == usual.id.replace(" terastallize", ""))


# Each with its format, and how the report must begin.
FLAWS = {
    into_an_immunity: ("gen9randombattle", "Attacks into an immunity"),
    spares_the_weak: ("gen9randombattle", "Passes up a knockout"),
    hits_its_partner: ("gen9championsvgc2026regmb", "Hits its partner"),
    switches_often: ("gen9randombattle", "Switches out"),
    never_switches: ("gen9randombattle", "Seldom switches out"),
    spends_tera_at_once: ("gen9randombattle", "Spends Tera at the start"),
    keeps_tera: ("gen9randombattle", "Loses with Tera unspent"),
}


def flawed(flaw, bot="heuristic"):
    async def decide(observation):
        seen = seen_by(bot, observation)
        usual = REFERENCE_BOTS[bot](seen)
        return Answer(((seen.phase == "move" and flaw(seen, usual)) or usual).id)

    return Player("flawed", None, decide, builtin=True)
