"""What open team sheets tell, and what a protocol line gives away in passing."""

from collections.abc import Callable

from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.history import Event, Sighting, Stint

# These items are gone by the time their effect is told.
SPENT_ITEM_ENDINGS = ("Berry", "Berry Juice", "Herb", " Seed", " Gem", "Booster Energy")
# Items that hurt another, and so name their holder in [of].
HURTING_ITEMS = ("Rocky Helmet",)
LASTING_ITEM_EVENTS = ("-damage", "-heal", "-status")
ABILITY_SWAPS = ("Skill Swap", "move: Skill Swap", "ability: Wandering Spirit")


def note_sheet(pokemon: Sighting, packed: str, dex: Dex) -> None:
    name, species, item, ability, moves, nature, *_, extras = packed.split("|")
    pokemon.species = dex.species[to_id(species or name)].name
    pokemon.item = dex.items[to_id(item)].name if item else ""
    pokemon.ability = dex.abilities[to_id(ability)].name if ability else None
    pokemon.nature = nature or None
    pokemon.moves = tuple(map(to_id, moves.split(",")))
    pokemon.tera_type = [*extras.split(","), *[""] * 5][5] or None


def note_reveals(event: Event, stint_of: Callable[[str], Stint | None], dex: Dex) -> None:
    subject = stint_of(event.args[0]) if event.args and len(event.args[0]) > 2 else None
    other = stint_of(event.tags.get("of", ""))
    effect = event.args[1] if len(event.args) > 1 else ""
    kind, _, name = (event.tags.get("from") or effect).partition(": ")

    if kind == "ability":
        _note_ability(name, [stint for stint in (subject, other) if stint], dex)
    elif kind == "item" and not name.endswith(SPENT_ITEM_ENDINGS):
        holder = other if name in HURTING_ITEMS else subject
        if holder and event.kind in LASTING_ITEM_EVENTS:
            holder.pokemon.item = name

    if event.kind != "-activate" or subject is None:
        return
    if effect == "move: Poltergeist":
        subject.pokemon.item = event.args[2]
    elif effect == "ability: Symbiosis" and other:
        subject.pokemon.item, other.pokemon.item = "", event.args[2]
    elif effect in ABILITY_SWAPS and other:
        subject.ability, other.ability = [*event.args[2:4], "", ""][:2]
    elif effect in ("ability: Mummy", "ability: Lingering Aroma") and other:
        other.ability = name


def _note_ability(ability: str, involved: list[Stint], dex: Dex) -> None:
    """Lines name the holder as the subject or in [of] by no fixed rule, so ask who can have it."""
    holders = [stint for stint in involved if _can_have(stint, ability, dex)]
    if len(holders) == 1 and holders[0].ability is None:
        holders[0].pokemon.ability = ability


def _can_have(stint: Stint, ability: str, dex: Dex) -> bool:
    if stint.ability is not None:
        return stint.ability in ("", ability)
    species = dex.species.get(to_id(stint.pokemon.species))
    return species is not None and ability in species.abilities
