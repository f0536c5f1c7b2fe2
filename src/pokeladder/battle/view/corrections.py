"""The tracker behind every agent's `state`: the frozen one, with its errors and gaps mended."""

from dataclasses import replace
from functools import cached_property

from pokeladder.battle.base.seats import other_team
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.history import Event, Stint, effect_name
from pokeladder.battle.view.reveals import ABILITY_SWAPS, SPENT_ITEM_ENDINGS
from pokeladder.battle.view.state import Condition
from pokeladder.battle.view.tracker import BINDING_MOVES, PARTIAL_TRAP, Tracker

# Each leaves two Pokémon with the same ability, and names the second in [of].
ABILITY_COPIES = ("Trace", "Role Play", "Entrainment")
STAT_MIXERS = ("Guard Split", "Power Split", "Speed Swap")
AIRBORNE = ("preparing Fly", "preparing Bounce", "Magnet Rise", "Telekinesis")
BINDING_MAX_MOVES = ("G-Max Centiferno", "G-Max Sandblast")
HP_AND_STATUS = ("-damage", "-heal", "-status")
MOST_HITS_OF_WRAP = 5


class CorrectedTracker(Tracker):
    is_frozen = False

    def __init__(self, dex: Dex) -> None:
        super().__init__(dex)
        self._generation = 9
        self._previous = Event("", [], {})
        # Who made this turn's latest move, and at whom.
        self._mover: Stint | None = None
        self._target: Stint | None = None
        # Each as (who has it, a volatile, whose leaving the field ends it).
        self._holds: list[tuple[Stint, str, Stint]] = []

    @cached_property
    def frozen(self) -> Tracker:
        return Tracker(self.dex)

    def follow(self, event: Event) -> None:
        if event.args and event.tags.get("of") == event.args[0]:
            # Or one Pokémon would count as two who might have the ability.
            event = replace(event, tags={k: v for k, v in event.tags.items() if k != "of"})
        if event.kind in ("-activate", "-block", "-fail", "-end") and event.args:
            self._note_own_effect(event)
        elif event.kind in HP_AND_STATUS and event.tags.get("from", "").startswith("ability: "):
            self._note_holder(event, effect_name(event.tags["from"]))
        super().follow(event)
        self._previous = event

    def _on_field(self) -> list[Stint]:
        return [stint for side in self.sides.values() for stint in side.stints.values()]

    # What lines give away

    def _note_own_effect(self, event: Event) -> None:
        stint = self.stint(event.args[0])
        effect = event.tags.get("from") or "".join(event.args[1:2])
        if stint is None:
            return
        if effect.startswith("item: ") and not effect.endswith(SPENT_ITEM_ENDINGS):
            stint.pokemon.item = effect_name(effect)
        elif effect in ABILITY_SWAPS and len(event.args) > 3:
            self._note_ability(stint, event.args[3])
            self._note_ability(self.stint(event.tags.get("of", "")), event.args[2])
        elif "ability" in event.tags and (victim := self.stint("".join(event.args[2:3]))):
            # Mummy and Lingering Aroma name the ability that they replace.
            self._note_ability(stint, effect_name(effect))
            self._note_ability(victim, event.tags["ability"])
            victim.ability = effect_name(effect)
        else:
            # A few abilities go by their bare name.
            self._note_ability(stint, effect)

    def _note_holder(self, event: Event, ability: str) -> None:
        """An ability heals its holder and harms another, which settles it if both may have it."""
        is_own = event.kind == "-heal" and ability != "Hospitality"
        holder = event.args[0] if is_own else event.tags.get("of", event.args[0])
        self._note_ability(self.stint(holder), ability)

    def _note_ability(self, stint: Stint | None, ability: str) -> None:
        """As its own, unless it has been given another."""
        species = self.dex.species.get(to_id(stint.pokemon.species)) if stint else None
        if stint and stint.ability is None and species and ability in species.abilities:
            stint.pokemon.ability = ability

    def _note_move(self, stint: Stint | None, name: str) -> None:
        move = self.dex.move(name)
        if not stint or not move or move.is_z_or_max or move.id in ("struggle", stint.mimicked):
            return
        if "Transform" not in stint.volatiles and move.id not in stint.pokemon.moves:
            stint.pokemon.moves += (move.id,)

    def _on_ability(self, event: Event) -> None:
        if "from" in event.tags and len(event.args) > 2:
            self._note_ability(self._subject(event), event.args[2])
        if effect_name(event.tags.get("from", "")) in ABILITY_COPIES:
            self._note_ability(self.stint(event.tags.get("of", "")), event.args[1])
        super()._on_ability(event)

    def _on_item(self, event: Event) -> None:
        if event.args[0]:
            return super()._on_item(event)
        # Before generation 6, Frisk does not say whose item it found.
        foes = list(self.sides[other_team(event.tags["of"][:2])].stints.values())
        if len(foes) == 1:
            foes[0].pokemon.item = event.args[1]

    def _on_primal(self, event: Event) -> None:
        self._subject(event).pokemon.item = event.args[1]

    def _on_burst(self, event: Event) -> None:
        super()._on_burst(event)
        self._subject(event).pokemon.item = event.args[2]

    # Moves

    def _on_gen(self, event: Event) -> None:
        self._generation = int(event.args[0])

    def _on_turn(self, event: Event) -> None:
        super()._on_turn(event)
        self._mover = None
        if (lock := self.field.get("Fairy Lock")) and lock.since_turn < self.turn - 1:
            del self.field[lock.name]
        for stint in self._on_field() if self._generation == 1 else ():
            if stint.wrapped_turn < self.turn - 1 or stint.wraps == MOST_HITS_OF_WRAP:
                _end(stint, PARTIAL_TRAP)

    def _on_move(self, event: Event) -> None:
        stint, move = self._subject(event), event.args[1].removeprefix("Z-")
        known, used = stint.pokemon.moves, stint.moves_used
        self._mover, self._target = stint, self.stint("".join(event.args[2:3]))
        # A Pursuit that catches a switch is said to come from itself.
        is_chosen = effect_name(event.tags.get("from", "")) == "Pursuit"
        super()._on_move(Event("move", [event.args[0], move], {} if is_chosen else event.tags))
        # A move that goes on may have been begun by another, such as Copycat.
        if to_id(move) == stint.mimicked or event.tags.get("from") == "lockedmove":
            stint.pokemon.moves, stint.moves_used = known, used
        if self._generation == 1 and move in BINDING_MOVES and self._target:
            self._note_wrap(self._target, event)

    def _note_wrap(self, victim: Stint, event: Event) -> None:
        """In generation 1 no line says when it begins or ends, and any hit may be its last."""
        _end(victim, "must recharge")
        if "miss" not in event.tags:
            goes_on = event.tags.get("from") == event.args[1]
            victim.wraps, victim.wrapped_turn = victim.wraps * goes_on + 1, self.turn
            victim.volatiles[PARTIAL_TRAP] = None

    def _on_cant(self, event: Event) -> None:
        if self._generation == 1 and event.args[1] == "frz":
            # It still has to recharge when it thaws.
            return
        super()._on_cant(event)
        stint = self._subject(event)
        # After a move of its own, what is stopped is a move that that one called.
        if event.kind == "cant" and "of" not in event.tags and stint is not self._mover:
            self._note_move(stint, "".join(event.args[2:3]))

    def _on_damage(self, event: Event) -> None:
        super()._on_damage(event)
        if event.tags.get("from") == "confusion":
            super()._on_cant(event)

    def _on_status(self, event: Event) -> None:
        super()._on_status(event)
        if self._generation == 1 and event.args[1] == "slp":
            _end(self._subject(event), "must recharge")

    def _on_transform(self, event: Event) -> None:
        super()._on_transform(event)
        stint, model = self._subject(event), self._subject(event, 1)
        stint.model, stint.mimicked = f"{event.args[1][:2]}: {model.pokemon.name}", None
        stint.ability = (model.pokemon.ability if model.ability is None else model.ability) or ""
        stint.has_models_ability = model.ability is None

    # Effects

    def _on_fieldactivate(self, event: Event) -> None:
        if (name := effect_name(event.args[0])) == "Fairy Lock":
            self.field[name] = Condition(name, self.turn)

    def _on_start(self, event: Event) -> None:
        stint, name = self._subject(event), effect_name(event.args[1])
        if name == "Mimic":
            stint.mimicked = to_id(event.args[2])
            return
        super()._on_start(event)
        if name == "Disable":
            self._note_move(stint, "".join(event.args[2:3]))
        elif name == "Smack Down":
            _end(stint, *AIRBORNE)
        elif name == "Power Trick":
            stint.has_other_stats = True

    def _on_end(self, event: Event) -> None:
        if event.args[1] == "Octolock":
            return _end(self._subject(event), "Octolock")
        super()._on_end(event)

    def _on_activate(self, event: Event) -> None:
        super()._on_activate(event)
        stint, other = self.stint(event.args[0]), self.stint(event.tags.get("of", ""))
        if stint is None:
            return
        match [effect_name(argument) for argument in event.args[1:]]:
            case ["trapped"] if self._mover:
                # Jaw Lock holds its user too.
                holder = self._target if stint is self._mover else self._mover
                self._hold(stint, "trapped", holder or stint)
            case ["Commander"] if other:
                self._hold(stint, "commanding", other)
                other.volatiles["commanded"] = None
            case ["Mimic", move]:
                stint.mimicked = to_id(move)
            case ["Sketch", move]:
                stint.pokemon.moves = tuple(m for m in stint.pokemon.moves if m != "sketch")
                self._note_move(stint, move)
            case ["Forewarn", move]:
                self._note_move(other, move)
            case ["Leppa Berry", move]:
                self._note_move(stint, move)
            case [name] if name in BINDING_MAX_MOVES:
                stint.volatiles[PARTIAL_TRAP] = None
            case ["Gravity"]:
                _end(stint, *AIRBORNE)
            case [name] if name in STAT_MIXERS and other:
                stint.has_other_stats = other.has_other_stats = True

    def _hold(self, stint: Stint, volatile: str, holder: Stint) -> None:
        stint.volatiles[volatile] = None
        self._holds.append((stint, volatile, holder))

    # Leaving the field

    def _on_switch(self, event: Event) -> None:
        leaving, was_gassed = self.stint(event.args[0]), any(map(_gives_gas, self._on_field()))
        super()._on_switch(event)
        if leaving is None:
            return
        if self._generation < 5 and effect_name(event.tags.get("from", "")) == "Baton Pass":
            self._pass_holds(leaving, self._subject(event))
        self._release(leaving)
        left = leaving.pokemon
        if left.terastallized and leaving.forme == "Morpeko-Hangry":
            left.species = leaving.forme
        ability = left.ability if leaving.ability is None else leaving.ability
        # Champions alone has a line for it.
        is_told = self._previous.tags.get("from") == "ability: Regenerator"
        heals = ability == "Regenerator" and "Gastro Acid" not in leaving.volatiles
        if heals and left.hp_percent and not is_told and not was_gassed:
            left.hp_percent = min(100.0, left.hp_percent + 100 / 3)

    _on_drag = _on_switch

    def _pass_holds(self, leaving: Stint, entering: Stint) -> None:
        holds, self._holds = self._holds, []
        for stint, volatile, holder in holds:
            held, by = (entering if one is leaving else one for one in (stint, holder))
            self._hold(held, volatile, by)

    def _on_faint(self, event: Event) -> None:
        self._release(self._subject(event))
        super()._on_faint(event)

    def _release(self, leaving: Stint) -> None:
        for stint, volatile, holder in self._holds:
            if holder is leaving:
                _end(stint, volatile)
        self._holds = [hold for hold in self._holds if hold[2] is not leaving]


def _gives_gas(stint: Stint) -> bool:
    ability = stint.pokemon.ability if stint.ability is None else stint.ability
    works = stint.pokemon.hp_percent > 0 and "Gastro Acid" not in stint.volatiles
    return works and ability == "Neutralizing Gas"


def _end(stint: Stint, *volatiles: str) -> None:
    for name in volatiles:
        stint.volatiles.pop(name, None)
