"""The position in plain English, ready for a prompt."""

import json
import re

from pokeladder.battle.base.seats import first_position
from pokeladder.battle.rules.talk import MOST_MESSAGES, Talk
from pokeladder.battle.showdown.actions import Request, phase_of
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.narration import PLAIN_NAMES, narrate
from pokeladder.battle.view.old_rules import old_rules
from pokeladder.battle.view.state import Condition, Move, Pokemon, PoweredMove, Seat, State

SPREAD_NOTES = {
    "allAdjacent": "hits both foes and the partner",
    "allAdjacentFoes": "hits both foes",
}
# We give the power itself.
POWER_NOTES = re.compile(r"(Base move affects|Power is equal to)[^.]*\. ?|No additional effect\.")
GIMMICK_NAMES = {
    "terastallize": "Terastallization",
    "mega": "Mega Evolution",
    "zmove": "its Z-Move",
    "ultra": "Ultra Burst",
    "dynamax": "Dynamax",
}


def describe_position(
    state: State, request: Request, log: list[str], dex: Dex, talk: Talk | None = None
) -> str:
    doubles = "|gametype|doubles" in log
    both = doubles or bool(talk and talk.partner_request)
    # What the early generations lack.
    absent = ("Ability", "Item") if "|gen|1" in log else ("Ability",) * ("|gen|2" in log)
    sections = [
        old_rules(dex.generation, has_preview="|clearpoke" in log),
        [_question(state, request, both), f"Field: {_field(state)}."],
        [_the_team(talk)] if talk else [],
        *(_seat(seat, dex, doubles or bool(talk), talk, absent) for seat in state.seats),
        _recent_events(log, state.own.side),
        _chat(talk) if talk else [],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _the_team(talk: Talk) -> str:
    role = "You choose for both" if talk.mode == "solo" else "You choose for your own Pokémon"
    return f"This is two against two, and you win or lose with your partner. {role}."


def _chat(talk: Talk) -> list[str]:
    lines = [
        # Quoted, so that a message cannot pass for a part of the position.
        f"  Turn {m.turn}, {'your partner' if m.side == talk.partner else 'you'}: "
        + json.dumps(m.text, ensure_ascii=False)
        for m in talk.messages[-MOST_MESSAGES:]
    ]
    lines = ["Team chat, which the foes cannot read:", *lines] if lines else []
    if talk.partner_choice:
        lines.append(f"Your partner has chosen: {talk.partner_choice.label}.")
    elif talk.partner_has_chosen:
        lines.append("Your partner has chosen.")
    return lines


def _question(state: State, request: Request, doubles: bool) -> str:
    match phase_of(request):
        case "preview":
            count = request.get("maxChosenTeamSize") or state.own.team_size
            leads = "The first two lead" if doubles else "The first leads"
            return f"Team preview. Choose {count} Pokémon, in order. {leads}."
        case "switch" if any(pokemon.get("reviving") for pokemon in request["side"]["pokemon"]):
            return f"Turn {state.turn}. Choose a fainted Pokémon to revive."
        case "switch":
            return f"Turn {state.turn}. Choose who comes in."
    return (
        f"Turn {state.turn}. Choose {'an action for each Pokémon' if doubles else 'your action'}."
    )


def _field(state: State) -> str:
    conditions = [c for c in (state.weather, state.terrain, *state.field) if c]
    return ", ".join(map(_condition, conditions)) or "no weather or terrain"


def _condition(condition: Condition) -> str:
    name = PLAIN_NAMES.get(condition.name, condition.name)
    if condition.layers > 1:
        return f"{name} ({condition.layers} layers)"
    return f"{name} (since turn {max(1, condition.since_turn)})"


def _seat(
    seat: Seat, dex: Dex, doubles: bool, talk: Talk | None, absent: tuple[str, ...]
) -> list[str]:
    ours, first = seat.relation != "foe", 1 + first_position(seat.side)
    heading = {"self": "Your side", "ally": "Your partner's side"}.get(
        seat.relation, f"Foe {first}'s side" if talk else "The foe's side"
    )
    heading += f": {seat.remaining} of {seat.team_size} Pokémon left"
    unseen = seat.team_size - sum(pokemon.has_appeared for pokemon in seat.active + seat.bench)
    if unseen > 0 and seat.active and not ours:
        heading += f", {unseen} not yet seen"
    lines = [heading + "."]
    if seat.conditions:
        lines.append(f"On this side: {', '.join(map(_condition, seat.conditions))}.")
    if seat.gimmicks_used:
        lines.append(f"Already used: {', '.join(GIMMICK_NAMES[g] for g in seat.gimmicks_used)}.")
    for position, pokemon in enumerate(seat.active, first):
        place = f" ({'slot' if ours else 'foe'} {position})" if doubles else ""
        lines.append(f"Active{place}: {_pokemon(pokemon, dex, absent, in_full=True)}")
        if not pokemon.fainted:
            moves = [f"  - {_move(move, dex, doubles)}" for move in pokemon.moves]
            lines += moves or ["  No moves revealed."]
    for pokemon in seat.bench:
        line = f"{_bench_label(seat, pokemon)}: {_pokemon(pokemon, dex, absent, in_full=False)}"
        if pokemon.moves and not pokemon.fainted:
            line += f" Moves: {', '.join(move.name for move in pokemon.moves)}."
        lines.append(line)
    return lines


def _bench_label(seat: Seat, pokemon: Pokemon) -> str:
    if pokemon.slot:
        return f"Bench (slot {pokemon.slot})" if seat.active else f"Slot {pokemon.slot}"
    if pokemon.has_appeared:
        return "Bench"
    left_some_behind = len(seat.active + seat.bench) > seat.team_size
    return "Previewed, perhaps not brought" if left_some_behind else "Previewed"


def _pokemon(pokemon: Pokemon, dex: Dex, absent: tuple[str, ...], in_full: bool) -> str:
    if pokemon.fainted:
        return f"{pokemon.species}, fainted."
    health = f"{pokemon.whole_percent}% HP"
    if pokemon.max_hp:
        health += f" ({pokemon.hp}/{pokemon.max_hp})"
    types = "/".join(pokemon.types) or "forme not shown"
    facts = [f"{pokemon.species} (level {pokemon.level}, {types})", health]
    if pokemon.status:
        facts.append(PLAIN_NAMES[pokemon.status])
    facts += [f"{n:+d} {PLAIN_NAMES.get(stat, stat)}" for stat, n in pokemon.boosts.items()]
    facts += [PLAIN_NAMES.get(name, name) for name in pokemon.volatiles]
    sentences = [", ".join(facts)]
    if pokemon.may_be_disguised:
        sentences.append("This may be an Illusion")
    if pokemon.nature:
        sentences.append(f"{pokemon.nature} nature")
    if pokemon.terastallized:
        sentences.append(f"Terastallized to {pokemon.tera_type}")
    elif pokemon.tera_type:
        sentences.append(f"Tera type {pokemon.tera_type}")
    for label, name, known in (
        ("Ability", pokemon.ability, dex.abilities),
        ("Item", pokemon.item, dex.items),
    ):
        if label in absent:
            continue
        entry = known.get(to_id(name or ""))
        if entry and in_full:
            sentences.append(f"{label}: {name} ({entry.description.rstrip('.')})")
        elif name is not None or in_full:
            sentences.append(f"{label}: {'unknown' if name is None else name or 'none'}")
    if in_full or pokemon.stats:
        stats = pokemon.stats or pokemon.base_stats
        listed = (f"{PLAIN_NAMES.get(stat, 'HP')} {value}" for stat, value in stats.items())
        sentences.append(f"{'Stats' if pokemon.stats else 'Base stats'}: {', '.join(listed)}")
    return ". ".join(sentences) + "."


def _move(move: Move, dex: Dex, doubles: bool) -> str:
    facts = [move.type, move.category.lower()]
    if move.id == "hiddenpower" and dex.generation < 4:
        facts = ["its type is hidden, and decides its category"]
    # Generation 1 lists a power of 1 for damage that is worked out otherwise.
    if move.power and (move.power, dex.generation) != (1, 1):
        facts.append(f"power {move.power}")
    if move.accuracy not in (None, 100):
        facts.append(f"{move.accuracy}% accurate")
    if move.priority:
        facts.append(f"priority {move.priority:+d}")
    if doubles and move.target in SPREAD_NOTES:
        facts.append(SPREAD_NOTES[move.target])
    if move.pp is not None:
        facts.append(f"{move.pp}/{move.max_pp} PP")
    effect = dex.moves[move.id].description.replace("No additional effect.", "")
    told = f"{move.name}: {', '.join(facts)}. {effect}".rstrip()
    return f"{told} {_powered(move.becomes, dex)}" if move.becomes else told


def _powered(move: PoweredMove, dex: Dex) -> str:
    when = "While Dynamaxed" if move.gimmick == "dynamax" else "As a Z-Move"
    power = f", power {move.power}" if move.power else ""
    effect = POWER_NOTES.sub("", dex.moves[move.id].description)
    return f"{when} it is {move.name} instead: {move.type}{power}. {effect}".rstrip()


def _recent_events(log: list[str], side: str) -> list[str]:
    """Last turn's events, and this turn's if it is under way."""
    turns = [index for index, line in enumerate(log) if line.startswith("|turn|")]
    last = turns[-2] if len(turns) > 1 else 0
    this = turns[-1] if turns else len(log)
    before = "Last turn:" if len(turns) > 1 else "At the start:"
    lines = []
    for heading, events in ((before, log[last:this]), ("This turn so far:", log[this:])):
        if paragraphs := narrate(events, side):
            lines += [heading, *(f"  {paragraph}" for paragraph in paragraphs)]
    return lines
