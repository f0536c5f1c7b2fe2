"""The position in plain English, ready for a prompt."""

from battle.actions import Phase
from battle.dex import Dex, to_id
from battle.narration import PLAIN_NAMES, narrate
from battle.state import Condition, Move, Pokemon, Seat, State

QUESTIONS: dict[Phase, str] = {
    "preview": "Choose your team and its order.",
    "move": "Choose your action.",
    "switch": "Choose a Pokémon from your team.",
}


def describe_position(state: State, phase: Phase, log: list[str], dex: Dex) -> str:
    sections = [
        [f"Turn {state.turn}. {QUESTIONS[phase]}", f"Field: {_field(state)}."],
        *(_seat(seat, dex) for seat in state.seats),
        _recent_events(log, state.own.side),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _field(state: State) -> str:
    conditions = [c for c in (state.weather, state.terrain, *state.field) if c]
    return ", ".join(map(_condition, conditions)) or "no weather or terrain"


def _condition(condition: Condition) -> str:
    name = PLAIN_NAMES.get(condition.name, condition.name)
    if condition.layers > 1:
        return f"{name} ({condition.layers} layers)"
    return f"{name} (since turn {max(1, condition.since_turn)})"


def _seat(seat: Seat, dex: Dex) -> list[str]:
    whose = "Your" if seat.relation == "self" else "The foe's"
    heading = f"{whose} side: {seat.remaining} of {seat.team_size} Pokémon left"
    if (unseen := seat.team_size - len(seat.active) - len(seat.bench)) > 0:
        heading += f", {unseen} not yet seen"
    lines = [heading + "."]
    if seat.conditions:
        lines.append(f"On this side: {', '.join(map(_condition, seat.conditions))}.")
    if seat.gimmicks_used:
        lines.append(f"Already used: {', '.join(seat.gimmicks_used)}.")
    for pokemon in seat.active:
        lines.append(f"Active: {_pokemon(pokemon, dex, in_full=True)}")
        if not pokemon.fainted:
            lines += [f"  - {_move(move, dex)}" for move in pokemon.moves]
            if not pokemon.moves:
                lines.append("  No moves revealed.")
    for pokemon in seat.bench:
        line = f"Bench: {_pokemon(pokemon, dex, in_full=False)}"
        if pokemon.moves and not pokemon.fainted:
            line += f" Moves: {', '.join(move.name for move in pokemon.moves)}."
        lines.append(line)
    return lines


def _pokemon(pokemon: Pokemon, dex: Dex, in_full: bool) -> str:
    if pokemon.fainted:
        return f"{pokemon.species}, fainted."
    health = f"{max(1, round(pokemon.hp_percent))}% HP"
    if pokemon.max_hp:
        health += f" ({pokemon.hp}/{pokemon.max_hp})"
    facts = [f"{pokemon.species} (level {pokemon.level}, {'/'.join(pokemon.types)})", health]
    if pokemon.status:
        facts.append(PLAIN_NAMES[pokemon.status])
    facts += [f"{n:+d} {PLAIN_NAMES.get(stat, stat)}" for stat, n in pokemon.boosts.items()]
    facts += pokemon.volatiles
    sentences = [", ".join(facts)]
    if pokemon.may_be_disguised:
        sentences.append("This may be an Illusion")
    if pokemon.terastallized:
        sentences.append(f"Terastallized to {pokemon.tera_type}")
    elif pokemon.tera_type:
        sentences.append(f"Tera type {pokemon.tera_type}")
    for label, name, known in (
        ("Ability", pokemon.ability, dex.abilities),
        ("Item", pokemon.item, dex.items),
    ):
        entry = known.get(to_id(name or ""))
        if entry and in_full:
            sentences.append(f"{label}: {name} ({entry.description.rstrip('.')})")
        elif name is not None or in_full:
            sentences.append(f"{label}: {'unknown' if name is None else name or 'none'}")
    if in_full:
        stats = pokemon.stats or pokemon.base_stats
        listed = (f"{PLAIN_NAMES.get(stat, 'HP')} {value}" for stat, value in stats.items())
        sentences.append(f"{'Stats' if pokemon.stats else 'Base stats'}: {', '.join(listed)}")
    return ". ".join(sentences) + "."


def _move(move: Move, dex: Dex) -> str:
    facts = [move.type, move.category.lower()]
    if move.power:
        facts.append(f"power {move.power}")
    if move.accuracy not in (None, 100):
        facts.append(f"{move.accuracy}% accurate")
    if move.priority:
        facts.append(f"priority {move.priority:+d}")
    if move.pp is not None:
        facts.append(f"{move.pp}/{move.max_pp} PP")
    effect = dex.moves[move.id].description.replace("No additional effect.", "")
    return f"{move.name}: {', '.join(facts)}. {effect}".rstrip()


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
