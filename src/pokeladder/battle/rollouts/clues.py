"""What the log tells of the set that a Pokémon began with, by what it shows and fails to show."""

from collections import defaultdict
from dataclasses import dataclass, field

from pokeladder.battle.rollouts.counters import Counters, who
from pokeladder.battle.showdown.dex import to_id
from pokeladder.battle.view.history import Event, Stint, effect_name
from pokeladder.battle.view.tracker import Tracker

CHOICE_ITEMS = ("choiceband", "choicespecs", "choicescarf")
HANDED_OVER = ("Trick", "Switcheroo", "Thief", "Covet", "Bestow", "Magician", "Pickpocket")
# These would have shown themselves by the end of its first turn on the field.
SHOWN_AT_UPKEEP = ("flameorb", "toxicorb")
HEALS_AT_UPKEEP = ("leftovers", "blacksludge")


@dataclass(slots=True)
class Clues:
    """`item` and `ability` are those of its set, whatever it has now."""

    item: str | None = None
    ability: str | None = None
    not_items: set[str] = field(default_factory=set)
    # The move at which it was handed another's item, after which its item tells nothing.
    handed_at: int | None = None


class Detective:
    """Is shown each event after the tracker and the counters."""

    def __init__(self, tracker: Tracker, counters: Counters) -> None:
        self._tracker = tracker
        self._counters = counters
        self.clues: defaultdict[str, Clues] = defaultdict(Clues)
        self._moves = 0
        self._hurt_at_turn_start: list[Stint] = []
        self._names: dict[str, str] = {}

    def follow(self, event: Event) -> None:
        subject = event.args[0] if event.args else ""
        if event.kind == "turn":
            self._hurt_at_turn_start = [s for _, s in self._on_field() if _is_hurt(s)]
        elif event.kind == "upkeep":
            self._note_upkeep()
        elif event.kind == "replace":
            # What was seen of the disguise may have been of either.
            self.clues.pop(self._names.get(subject[:3], ""), None)
        elif event.kind in ("switch", "drag"):
            self._names[subject[:3]] = who(subject)
            self.clues[who(subject)].not_items.add("airballoon")
        elif event.kind == "move":
            self._note_move(event)
        elif event.kind == "-damage":
            self._note_damage(event)
        elif event.kind == "-item" and effect_name(event.tags.get("from", "")) in HANDED_OVER:
            self._note_handing(event)
        elif event.kind == "-enditem":
            self._note_item(who(subject), event.args[1])
        for ident in (subject, event.tags.get("of", "")):
            if ident[2:4] in ("a:", "b:") and (stint := self._tracker.stint(ident)):
                clues = self.clues[who(ident)]
                clues.ability = clues.ability or stint.pokemon.ability
                if stint.pokemon.item:
                    self._note_item(who(ident), stint.pokemon.item)

    def _on_field(self) -> list[tuple[str, Stint]]:
        return [
            (f"{side}: {stint.pokemon.name}", stint)
            for side, history in self._tracker.sides.items()
            for stint in history.stints.values()
        ]

    def _rule_out(self, name: str, *items: str) -> None:
        if self.clues[name].handed_at is None:
            self.clues[name].not_items.update(items)

    def _note_item(self, name: str, item: str) -> None:
        if self.clues[name].handed_at is None:
            self.clues[name].item = self.clues[name].item or item

    def _note_handing(self, event: Event) -> None:
        receiver, mover = who(event.args[0]), self._counters.mover
        giver = who(event.tags["of"]) if "of" in event.tags else None
        if giver is None and mover:
            target = self._counters.stays.get(mover.aimed_at)
            giver = target.who if target and mover.who == receiver else mover.who
        # In a swap it may have been handed one a line before.
        if giver and self.clues[giver].handed_at in (None, self._moves):
            self.clues[giver].item = self.clues[giver].item or event.args[1]
        if self.clues[receiver].handed_at is None:
            self.clues[receiver].handed_at = self._moves

    def _note_move(self, event: Event) -> None:
        self._moves += 1
        stint, move = (
            self._tracker.stint(event.args[0]),
            self._tracker.dex.move(to_id(event.args[1])),
        )
        if stint is None or move is None or "from" in event.tags:
            return
        if move.category == "Status":
            self._rule_out(who(event.args[0]), "assaultvest")
        if len(set(stint.moves_used) - {"sleeptalk"}) > 1 and "Dynamax" not in stint.volatiles:
            self._rule_out(who(event.args[0]), *CHOICE_ITEMS)

    def _note_damage(self, event: Event) -> None:
        cause, mover = event.tags.get("from"), self._counters.mover
        if cause in ("Stealth Rock", "Spikes"):
            self._rule_out(who(event.args[0]), "heavydutyboots")
        elif cause is None and mover and mover.who != who(event.args[0]):
            self._rule_out(mover.who, "lifeorb")

    def _note_upkeep(self) -> None:
        for name, stint in self._on_field():
            if stint.pokemon.hp_percent and not stint.pokemon.status:
                self._rule_out(name, *SHOWN_AT_UPKEEP)
            was_hurt = any(stint is other for other in self._hurt_at_turn_start)
            if was_hurt and _is_hurt(stint) and "Heal Block" not in stint.volatiles:
                self._rule_out(name, *HEALS_AT_UPKEEP)


def _is_hurt(stint: Stint) -> bool:
    return 0 < stint.pokemon.hp_percent < 100
