"""Compares a `state` with what truth.js found: it must be true, and hold all that was shown."""

from pokeladder.battle.showdown.dex import to_id

# Volatiles that `state` names otherwise than the simulator does.
RENAMED = {
    "perish": "perishsong",
    "preparing": "twoturnmove",
    "protosynthesis": "protosynthesis",
    "quarkdrive": "quarkdrive",
    "stockpile": "stockpile",
}
# What no line announces, and so `state` leaves out.
UNLISTED = {
    *(
        "allyswitch",
        "choicelock",
        "defensecurl",
        "echoedvoice",
        "micleberry",
        "fakepartiallytrapped",
        "furycutter",
        "invulnerability",
    ),
    *("lockedmove", "metronome", "minimize", "partialtrappinglock", "residualdmg", "rollout"),
    *("stall", "substitutebroken", "trapper", "truant", "unburden", "rage", "chillyreception"),
}


def differences(state, real):
    """Each as (what, what `state` says, what is so)."""
    claims = [
        ("turn", state.turn, real["turn"]),
        ("weather", to_id(state.weather.name) if state.weather else "", real["weather"]),
        ("terrain", to_id(state.terrain.name) if state.terrain else "", real["terrain"]),
        ("field", {to_id(c.name) for c in state.field}, set(real["field"]) - UNLISTED),
    ]
    claims += [claim for seat in state.seats for claim in _seat_claims(seat, real[seat.side])]
    return [claim for claim in claims if claim[1] != claim[2]]


def _seat_claims(seat, side):
    yield "conditions", {to_id(c.name): c.layers for c in seat.conditions}, side["conditions"]
    yield "remaining", seat.remaining, side["remaining"]
    # A foe is given as it appears, so a side with an Illusion has a test of its own.
    if seat.relation != "self" and side["has_illusion"]:
        return
    team = side["team"]
    for shown, place in zip(seat.active, side["active"], strict=True):
        yield from _placed(f"{seat.relation} active", shown, team[place])
    waiting = [true for true in team if not true["active"]]
    appeared = sum(true["has_appeared"] for true in waiting)
    if not side["has_illusion"]:
        yield f"{seat.relation} bench appeared", sum(p.has_appeared for p in seat.bench), appeared
    for shown in seat.bench:
        if shown.slot:
            alike = [team[shown.slot - 1]]
        else:
            # With no Species Clause, it may be any of several.
            alike = [true for true in waiting if shown.species.startswith(true["base_species"])]
        if not shown.has_appeared and not (alike and shown.types):
            # It was not brought, or team preview hides its forme.
            continue
        if not seat.active and shown.species.endswith("-Crowned"):
            # A team sheet gives the forme that it takes when the battle starts.
            continue
        alike = alike or waiting
        yield from min((_placed(f"{seat.relation} bench", shown, true) for true in alike), key=len)


def _placed(where, shown, true):
    claims = _pokemon_claims(shown, true)
    return [(f"{where} {c[0]}", *c[1:], shown.species) for c in claims if c[1] != c[2]]


def _pokemon_claims(shown, true):
    yield "fainted", shown.fainted, true["hp"] == 0
    if shown.fainted:
        return
    for name in ("species", "level", "status", "boosts", "base_stats", "terastallized"):
        yield name, getattr(shown, name), true[name]
    # Roost takes away the Flying type until the end of the turn.
    if "roost" not in true["volatiles"]:
        yield "types", list(shown.types), true["types"]
    percent = 100 * true["hp"] / true["max_hp"]
    # A foe's HP is rounded, and Regenerator's healing is not announced.
    regenerates = true["ability"] == "Regenerator" and not true["active"] and not shown.slot
    hidden = (0.5 if shown.ability else 100 / 3) if regenerates else 0
    if not -1 - hidden <= shown.hp_percent - percent <= 1 + min(hidden, 0.5):
        yield "hp_percent", shown.hp_percent, percent
    for name in ("hp", "max_hp", "item", "ability", "stats", "nature", "tera_type"):
        if getattr(shown, name) is not None or true[name] in true["shown"]:
            yield name, getattr(shown, name), true[name]
    # The simulator's own memory of it is wiped at times, in the early generations above all.
    if all(true["last_moves"] or [None]) and shown.last_move not in true["last_moves"]:
        yield "last_move", shown.last_move, true["last_moves"]
    yield from _move_claims(shown, true)
    listed = {_volatile_id(name) for name in shown.volatiles}
    possible = {*true["volatiles"], "autotomize"}
    if "fakepartiallytrapped" in possible:
        # In generation 1 nobody is told that Wrap has ended.
        possible.add("partiallytrapped")
    yield "volatiles", sorted(listed - possible), []
    yield "volatiles", [], sorted(set(true["lasting"]) - listed - UNLISTED)


def _move_claims(shown, true):
    own_power = f"hiddenpower{true['hidden_power'].lower()}"
    moves = {"hiddenpower" if m.id == own_power else m.id: m for m in shown.moves}
    known = set(true["pp"])
    if not shown.slot:
        known &= set() if "transform" in true["volatiles"] else set(true["shown_moves"])
    yield "moves", sorted(set(moves) - set(true["pp"])), []
    yield "moves", [], sorted(known - set(moves))
    for name, move in moves.items():
        if move.pp is not None:
            yield "pp", [move.pp, move.max_pp], true["pp"].get(name)


def _volatile_id(name):
    name = to_id(name)
    return next((true for start, true in RENAMED.items() if name.startswith(start)), name)
