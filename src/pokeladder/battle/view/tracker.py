"""Follows one player's protocol lines, and records only what they state.

The reference bots and the rollouts play by this, so it is frozen. Mend it in corrections.py.
"""

import logging
from collections import defaultdict
from dataclasses import replace

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.history import (
    Event,
    SideHistory,
    Sighting,
    Stint,
    effect_name,
    parse_details,
    parse_event,
    parse_health,
)
from pokeladder.battle.view.reveals import note_reveals, note_sheet
from pokeladder.battle.view.state import Condition

logger = logging.getLogger(__name__)

BATON_PASSED = frozenset(
    {
        *("Substitute", "confusion", "Leech Seed", "Aqua Ring", "Ingrain", "Magnet Rise", "Curse"),
        *("Focus Energy", "Dragon Cheer", "Heal Block", "Embargo", "Power Trick", "Gastro Acid"),
        *("Taunt", "Throat Chop", "Tar Shot", "Charge", "No Retreat", "Telekinesis"),
        *("perish1", "perish2", "perish3"),
    }
)
# Announced with -start on the user, though nothing lasts on the user itself.
NOT_VOLATILES = frozenset({"Future Sight", "Doom Desire"})
PARTIAL_TRAP = "partially trapped"
BINDING_MOVES = frozenset(
    {
        *("Bind", "Clamp", "Fire Spin", "Infestation", "Magma Storm", "Sand Tomb", "Snap Trap"),
        *("Thunder Cage", "Whirlpool", "Wrap"),
    }
)
# These last until the Pokémon next moves or fails to.
UNTIL_NEXT_MOVE = ("must recharge", "preparing ", "Destiny Bond", "Glaive Rush", "Grudge")


class Tracker:
    # A few corrections need the request, and so are made where `state` is built.
    is_frozen = True

    def __init__(self, dex: Dex) -> None:
        self.dex = dex
        self.turn = 0
        self.sides: defaultdict[str, SideHistory] = defaultdict(SideHistory)
        self.weather: Condition | None = None
        self.terrain: Condition | None = None
        self.field: dict[str, Condition] = {}
        self.rules: set[str] = set()
        self.is_2v2 = False
        self._lines_read = 0

    @property
    def frozen(self) -> "Tracker":
        """The one that the reference bots play by, for the same game."""
        return self

    def catch_up(self, log: list[str]) -> None:
        for line in log[self._lines_read :]:
            try:
                self.follow(parse_event(line))
            except Exception:
                # The request alone decides what is legal, so the game can go on.
                logger.exception("Could not follow %r", line)
        self._lines_read = len(log)

    def follow(self, event: Event) -> None:
        if "from" in event.tags or event.kind in ("-activate", "-block", "cant", "-start"):
            note_reveals(event, self.stint, self.dex)
        # `|start` opens the battle, and is not `|-start`.
        handler = getattr(self, "_on_" + event.kind.lstrip("-"), None)
        if handler and event.kind != "start":
            handler(event)

    def stint(self, ident: str) -> Stint | None:
        """Of `p1a: Eevee`. An ident without a position, as `p1: Eevee`, is on the bench."""
        return self.sides[ident[:2]].stints.get(ident[2]) if ident[:1] == "p" else None

    def _subject(self, event: Event, index: int = 0) -> Stint:
        ident = event.args[index]
        if stint := self.stint(ident):
            return stint
        # What happens to one on the bench goes to its record, through a stint that is not kept.
        name = ident.partition(": ")[2]
        known = (p for p in self.sides[ident[:2]].team if p.name == name)
        return Stint(next(known, None) or Sighting(name, 100), None, self.turn)

    def _on_turn(self, event: Event) -> None:
        self.turn = int(event.args[0])

    def _on_gametype(self, event: Event) -> None:
        self.is_2v2 = event.args[0] == "multi"

    def _on_rule(self, event: Event) -> None:
        self.rules.add(event.args[0].partition(":")[0])

    def _on_teamsize(self, event: Event) -> None:
        self.sides[event.args[0]].team_size = int(event.args[1])

    def _on_poke(self, event: Event) -> None:
        side = self.sides[event.args[0]]
        side.team.append(Sighting(*parse_details(event.args[1])[:2]))
        side.team_size = len(side.team)

    def _on_showteam(self, event: Event) -> None:
        sheets = "|".join(event.args[1:]).split("]")
        for pokemon, sheet in zip(self.sides[event.args[0]].team, sheets, strict=True):
            note_sheet(pokemon, sheet, self.dex)

    def _previewed(self, side: SideHistory, species: str) -> Sighting | None:
        def base(name: str) -> str:
            data = self.dex.species.get(to_id(name))
            return data.base_species if data else name

        waiting = [p for p in side.team if p.name is None and base(p.species) == base(species)]
        return min(waiting, key=lambda p: p.species != species, default=None)

    def _find(self, ident: str, details: str) -> tuple[Sighting, Sighting | None]:
        """The record of a Pokémon that is entering, and a copy of how it stood."""
        side, name = self.sides[ident[:2]], ident.partition(": ")[2]
        species, level, tera_type = parse_details(details)
        pokemon = next((p for p in side.team if p.name == name), None)
        pokemon = pokemon or self._previewed(side, species)
        before = replace(pokemon) if pokemon else None
        if pokemon is None:
            pokemon = Sighting(species, level)
            side.team.append(pokemon)
        pokemon.name, pokemon.species, pokemon.level = name, species, level
        pokemon.terastallized = tera_type is not None
        pokemon.tera_type = tera_type or pokemon.tera_type
        return pokemon, before

    def _on_switch(self, event: Event) -> None:
        ident, details, health = event.args[:3]
        others = [s.pokemon for at, s in self.sides[ident[:2]].stints.items() if at != ident[2]]
        twin = next((p for p in others if p.name == ident.partition(": ")[2]), None)
        # One of two twins is an Illusion. Until we know which, the second is kept off the team.
        found = (replace(twin), None) if twin and twin.hp_percent else self._find(ident, details)
        stint = Stint(*found, self.turn)
        leaving, by = self.stint(ident), effect_name(event.tags.get("from", ""))
        if leaving and by == "Baton Pass":
            stint.boosts = leaving.boosts
            stint.volatiles = {name: None for name in leaving.volatiles if name in BATON_PASSED}
        elif by == "Shed Tail":
            stint.volatiles["Substitute"] = None
        self.sides[ident[:2]].stints[ident[2]] = stint
        _set_health(stint.pokemon, health)

    _on_drag = _on_switch

    def _on_replace(self, event: Event) -> None:
        """An Illusion ends: what we saw in this stint was of the newcomer."""
        ident, details = event.args[:2]
        side, stint = self.sides[ident[:2]], self._subject(event)
        disguise, before = stint.pokemon, stint.before
        twins = [s.pokemon for s in side.stints.values() if s is not stint]
        model = next((twin for twin in twins if twin.name == disguise.name), before)
        side.team = [p for p in (model if p is disguise else p for p in side.team) if p]
        real, stint.before = self._find(ident, details)
        real.hp_percent, real.status = disguise.hp_percent, disguise.status
        real.terastallized = disguise.terastallized
        real.tera_type = disguise.tera_type if disguise.terastallized else real.tera_type
        real.moves = tuple(dict.fromkeys(real.moves + stint.moves_used))
        real.ability = "Illusion"
        if disguise.item != (before.item if before else None):
            real.item = disguise.item
        stint.pokemon, stint.types = real, None

    def _on_swap(self, event: Event) -> None:
        stints = self.sides[event.args[0][:2]].stints
        stints["a"], stints["b"] = stints["b"], stints["a"]

    def _on_detailschange(self, event: Event) -> None:
        stint = self._subject(event)
        species = parse_details(event.args[1])[0]
        old, new = (self.dex.species.get(to_id(s)) for s in (stint.pokemon.species, species))
        if not old or not new or old.abilities != new.abilities:
            # A new forme brings its own ability.
            certain = new.abilities[0] if new and len(new.abilities) == 1 else None
            stint.pokemon.ability, stint.ability = certain, None
        stint.pokemon.species = species
        stint.forme = stint.types = stint.added_type = None

    def _on_formechange(self, event: Event) -> None:
        stint = self._subject(event)
        stint.forme, stint.types, stint.added_type = event.args[1], None, None

    def _on_transform(self, event: Event) -> None:
        stint, model = self._subject(event), self._subject(event, 1)
        stint.forme = model.forme or model.pokemon.species
        stint.types, stint.added_type = model.types, model.added_type
        stint.boosts, stint.ability = dict(model.boosts), ""
        stint.moves_used = ()
        stint.volatiles["Transform"] = None

    def _on_terastallize(self, event: Event) -> None:
        stint = self._subject(event)
        stint.pokemon.tera_type, stint.pokemon.terastallized = event.args[1], True
        stint.added_type = None
        self.sides[event.args[0][:2]].gimmicks_used.append("terastallize")

    def _on_mega(self, event: Event) -> None:
        if len(event.args) > 2 and event.args[2]:
            self._subject(event).pokemon.item = event.args[2]
        self.sides[event.args[0][:2]].gimmicks_used.append("mega")

    def _on_zpower(self, event: Event) -> None:
        self.sides[event.args[0][:2]].gimmicks_used.append("zmove")

    def _on_burst(self, event: Event) -> None:
        self.sides[event.args[0][:2]].gimmicks_used.append("ultra")

    def _on_move(self, event: Event) -> None:
        stint, move = self._subject(event), to_id(event.args[1])
        self._on_cant(event)
        # A move called by Metronome, Dancer or Magic Bounce is not one that it knows.
        if effect_name(event.tags.get("from", "")) not in ("", "lockedmove", "Sleep Talk"):
            return
        stint.last_move = move
        if move == "struggle" or move not in self.dex.moves or self.dex.moves[move].is_z_or_max:
            return
        if move not in stint.moves_used:
            stint.moves_used += (move,)
        if move not in stint.pokemon.moves and "Transform" not in stint.volatiles:
            stint.pokemon.moves += (move,)

    def _on_cant(self, event: Event) -> None:
        # With [of], the subject is the one whose ability stopped another's move.
        stopped = self.stint(event.tags.get("of", "")) if event.kind == "cant" else None
        stint = stopped or self._subject(event)
        stint.volatiles = {v: None for v in stint.volatiles if not v.startswith(UNTIL_NEXT_MOVE)}

    def _on_mustrecharge(self, event: Event) -> None:
        self._subject(event).volatiles["must recharge"] = None

    def _on_prepare(self, event: Event) -> None:
        if "premajor" not in event.tags:
            self._subject(event).volatiles[f"preparing {event.args[1]}"] = None

    # A two-turn move that needed no second turn after all.
    _on_anim = _on_cant

    def _on_singlemove(self, event: Event) -> None:
        if (name := effect_name(event.args[1])) in UNTIL_NEXT_MOVE:
            self._subject(event).volatiles[name] = None

    def _on_damage(self, event: Event) -> None:
        _set_health(self._subject(event).pokemon, event.args[1])

    _on_sethp = _on_damage

    def _on_heal(self, event: Event) -> None:
        self._on_damage(event)
        if event.tags.get("from") == "move: Revival Blessing":
            self.sides[event.args[0][:2]].fainted -= 1

    def _on_faint(self, event: Event) -> None:
        stint = self._subject(event)
        _set_health(stint.pokemon, "0 fnt")
        stint.pokemon.terastallized = False
        side = self.sides[event.args[0][:2]]
        side.fainted += 1
        side.stints[event.args[0][2]] = Stint(stint.pokemon, stint.before, stint.entered_turn)

    def _on_status(self, event: Event) -> None:
        self._subject(event).pokemon.status = event.args[1]

    def _on_curestatus(self, event: Event) -> None:
        self._subject(event).pokemon.status = None

    def _on_cureteam(self, event: Event) -> None:
        for pokemon in self.sides[event.args[0][:2]].team:
            pokemon.status = None

    def _on_boost(self, event: Event) -> None:
        boosts, stat = self._subject(event).boosts, event.args[1]
        change = int(event.args[2]) * (-1 if event.kind == "-unboost" else 1)
        boosts[stat] = max(-6, min(6, boosts.get(stat, 0) + change))

    _on_unboost = _on_boost

    def _on_setboost(self, event: Event) -> None:
        self._subject(event).boosts[event.args[1]] = min(6, int(event.args[2]))

    def _on_clearboost(self, event: Event) -> None:
        self._subject(event).boosts = {}

    def _on_clearallboost(self, event: Event) -> None:
        for side in self.sides.values():
            for stint in side.stints.values():
                stint.boosts = {}

    def _on_clearnegativeboost(self, event: Event) -> None:
        stint = self._subject(event)
        stint.boosts = {stat: n for stat, n in stint.boosts.items() if n > 0}

    def _on_clearpositiveboost(self, event: Event) -> None:
        stint = self._subject(event)
        stint.boosts = {stat: n for stat, n in stint.boosts.items() if n < 0}

    def _on_invertboost(self, event: Event) -> None:
        stint = self._subject(event)
        stint.boosts = {stat: -n for stat, n in stint.boosts.items()}

    def _on_copyboost(self, event: Event) -> None:
        self._subject(event).boosts = dict(self._subject(event, 1).boosts)

    def _on_swapboost(self, event: Event) -> None:
        one, other = self._subject(event).boosts, self._subject(event, 1).boosts
        for stat in event.args[2].split(", ") if len(event.args) > 2 else [*(one | other)]:
            one[stat], other[stat] = other.get(stat, 0), one.get(stat, 0)

    def _on_start(self, event: Event) -> None:
        stint, name = self._subject(event), effect_name(event.args[1])
        if name == "typechange":
            # Reflect Type names no types here; a later, silent line gives them.
            if len(event.args) > 2:
                stint.types, stint.added_type = tuple(event.args[2].split("/")), None
        elif name == "typeadd":
            stint.added_type = event.args[2]
        elif name not in NOT_VOLATILES:
            if name[-1].isdigit():
                _end_volatile(stint, name[:-1])
            stint.volatiles[name] = None
        if name == "Dynamax":
            self.sides[event.args[0][:2]].gimmicks_used.append("dynamax")

    def _on_end(self, event: Event) -> None:
        stint, name = self._subject(event), effect_name(event.args[1])
        if name == "typechange":
            stint.types = None
        _end_volatile(stint, PARTIAL_TRAP if "partiallytrapped" in event.tags else name)

    def _on_activate(self, event: Event) -> None:
        if len(event.args) > 1 and effect_name(event.args[1]) in BINDING_MOVES:
            self._subject(event).volatiles[PARTIAL_TRAP] = None

    def _on_item(self, event: Event) -> None:
        self._subject(event).pokemon.item = event.args[1]
        taken = effect_name(event.tags.get("from", ""))
        giver = self.stint(event.tags.get("of", ""))
        if giver and taken in ("Thief", "Covet", "Magician", "Pickpocket", "Bestow"):
            giver.pokemon.item = ""

    def _on_enditem(self, event: Event) -> None:
        self._subject(event).pokemon.item = ""

    def _on_ability(self, event: Event) -> None:
        stint, ability = self._subject(event), event.args[1]
        if "from" in event.tags and "fail" not in event.tags:
            stint.ability = ability
        elif stint.ability is None:
            # By prefix: "As One" announces "As One (Glastrier)", and is followed by its halves.
            possible = self.dex.species[to_id(stint.pokemon.species)].abilities
            known = stint.pokemon.ability or ability
            stint.pokemon.ability = next((a for a in possible if a.startswith(ability)), known)

    def _on_endability(self, event: Event) -> None:
        self._subject(event).volatiles["Gastro Acid"] = None

    def _on_weather(self, event: Event) -> None:
        if "upkeep" not in event.tags:
            name = event.args[0]
            self.weather = None if name == "none" else Condition(name, self.turn)

    def _on_fieldstart(self, event: Event) -> None:
        condition = Condition(effect_name(event.args[0]), self.turn)
        if condition.name.endswith("Terrain"):
            self.terrain = condition
        else:
            self.field[condition.name] = condition

    def _on_fieldend(self, event: Event) -> None:
        name = effect_name(event.args[0])
        if name.endswith("Terrain"):
            self.terrain = None
        self.field.pop(name, None)

    def _on_sidestart(self, event: Event) -> None:
        conditions, name = (
            self.sides[team_of(event.args[0][:2])].conditions,
            effect_name(event.args[1]),
        )
        old = conditions.get(name)
        conditions[name] = (
            replace(old, layers=old.layers + 1) if old else Condition(name, self.turn)
        )

    def _on_sideend(self, event: Event) -> None:
        self.sides[team_of(event.args[0][:2])].conditions.pop(effect_name(event.args[1]), None)

    def _on_swapsideconditions(self, event: Event) -> None:
        one, other = self.sides["p1"], self.sides["p2"]
        one.conditions, other.conditions = other.conditions, one.conditions


def _set_health(pokemon: Sighting, condition: str) -> None:
    hp, max_hp, pokemon.status = parse_health(condition)
    pokemon.hp_percent = 100 * hp / max_hp if max_hp else 0.0


def _end_volatile(stint: Stint, name: str) -> None:
    # By prefix, as `Protosynthesis` ends `protosynthesisatk` and `Stockpile` ends `stockpile2`.
    stint.volatiles = {v: None for v in stint.volatiles if not to_id(v).startswith(to_id(name))}
