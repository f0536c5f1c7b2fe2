"""Counts what the simulator counts and the log does not state: ages, streaks and PP spent."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pokeladder.battle.showdown.dex import to_id
from pokeladder.battle.view.history import Event, effect_name
from pokeladder.battle.view.tracker import BINDING_MOVES, Tracker

# Each makes the next Protect less likely to work.
STALLING = ("Protect", "Endure", "Wide Guard", "Quick Guard", "Max Guard")
DELAYED = ("wish", "healingwish", "lunardance")
# These leave a volatile of their own name on the user, and announce none.
UNANNOUNCED = ("minimize", "defensecurl", "allyswitch")
UNCHOSEN_LINES = ("", "lockedmove")
STAT_CUT_BY = {"par": "spe", "brn": "atk"}


@dataclass(slots=True)
class Onset:
    """How an effect began. Time is counted in upkeeps, the ends of turns, as durations are."""

    upkeeps: int
    source: str | None
    move: str | None
    # What its line names besides, such as the move that Disable has stopped.
    detail: str | None = None
    holder_had_acted: bool = False
    # How often it has come into play since.
    count: int = 0


@dataclass(slots=True)
class Wear:
    """What one Pokémon carries through the game."""

    gender: str = ""
    pp_spent: Counter[str] = field(default_factory=Counter)
    status: Onset | None = None
    times_attacked: int = 0
    last_item: str = ""
    ate_berry: bool = False


@dataclass(slots=True)
class Stay:
    """What is counted only while one Pokémon stays on the field."""

    # As in `p1: Eevee`.
    who: str
    onsets: dict[str, Onset] = field(default_factory=dict)
    # Those that end with this turn, such as Follow Me.
    this_turn: list[str] = field(default_factory=list)
    has_acted: bool = True
    attempts: int = 0
    toxic_stage: int = 0
    # Turns for which its last move has gone on without being chosen again.
    streak: int = 0
    aimed_at: str = ""
    failed_on_turn: int = -1
    # The last move that it chose while it held its present item.
    chose: str | None = None
    lost_item: bool = False
    # In generation 1: by stat, how often a status has cut it since its stage last changed.
    cuts: Counter[str] = field(default_factory=Counter)
    # In generation 1: the hits of a binding move that it has taken, and the turn of the last.
    wraps: int = 0
    wrapped_turn: int = -1


class Counters:
    """Is shown each event after the tracker."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.upkeeps = 0
        self.turn_is_over = False
        self.wear: defaultdict[str, Wear] = defaultdict(Wear)
        # By position, as in `p1a`.
        self.stays: dict[str, Stay] = {}
        self.delayed: defaultdict[str, dict[str, Onset]] = defaultdict(dict)
        # By `weather`, an effect's id, or a side and an id.
        self.onsets: dict[str, Onset] = {}
        self.faints: Counter[str] = Counter()
        self.last_faint_turn: dict[str, int] = {}
        self.mover: Stay | None = None
        self.move: str | None = None

    def follow(self, event: Event) -> None:
        subject = event.args[0] if event.args else ""
        if handler := getattr(self, "_on_" + event.kind.replace("-", "minor_"), None):
            handler(event, self.stays.get(subject[:3]) or Stay(who(subject)))
        if self._tracker.dex.generation == 1:
            self._follow_generation_1(event, self.stays.get(subject[:3]) or Stay(who(subject)))

    def _follow_generation_1(self, event: Event, stay: Stay) -> None:
        match event.kind, event.args[1:]:
            case "move", [move, *aim]:
                # A move that goes on is said to come from itself.
                stay.streak += event.tags.get("from") == move
                victim = self.stays.get("".join(aim)[:3])
                if victim and move in BINDING_MOVES and "miss" not in event.tags:
                    victim.wraps, victim.wrapped_turn = stay.streak, self._tracker.turn
            case "switch" | "-status", _:
                self._cut(event.args[0][:3])
            case "-boost" | "-unboost", [stat, *_]:
                stay.cuts[stat] = 0
                # Any change of a stage cuts the mover's foe again. Special takes two lines.
                for place, other in self.stays.items():
                    if other is not self.mover and stat != "spd":
                        self._cut(place)
            case "-clearallboost", _:
                for other in self.stays.values():
                    other.cuts.clear()

    def _cut(self, place: str) -> None:
        stint = self._tracker.stint(place)
        if stint and (stat := STAT_CUT_BY.get(stint.pokemon.status or "")):
            self.stays[place].cuts[stat] += 1

    def _onset(self, event: Event, holder: Stay | None = None) -> Onset:
        source = self.stays.get(event.tags.get("of", "")[:3]) or self.mover
        by_move = not event.tags.get("from", "").startswith(("ability", "item"))
        return Onset(
            self.upkeeps,
            source.who if source else None,
            self.move if by_move else None,
            event.args[2] if len(event.args) > 2 else None,
            holder is not None and holder.has_acted,
        )

    def _on_turn(self, event: Event, _: Stay) -> None:
        self.turn_is_over = False
        for stay in self.stays.values():
            stay.has_acted = False

    def _on_upkeep(self, event: Event, _: Stay) -> None:
        self.upkeeps += 1
        self.turn_is_over, self.mover, self.move = True, None, None
        for stay in self.stays.values():
            stay.this_turn.clear()

    def _on_switch(self, event: Event, leaving: Stay) -> None:
        stay = self.stays[event.args[0][:3]] = Stay(who(event.args[0]))
        if effect_name(event.tags.get("from", "")) in ("Baton Pass", "Shed Tail"):
            stay.onsets = {name: onset for name, onset in leaving.onsets.items() if name != "stall"}
        notes = event.args[1].split(", ")
        self.wear[stay.who].gender = next((note for note in notes if note in ("M", "F")), "")

    _on_drag = _on_switch

    def _on_replace(self, event: Event, stay: Stay) -> None:
        disguise, stay.who = self.wear[stay.who], who(event.args[0])
        self.wear[stay.who].status = disguise.status or self.wear[stay.who].status

    def _on_swap(self, event: Event, _: Stay) -> None:
        one, other = (event.args[0][:2] + position for position in "ab")
        self.stays[one], self.stays[other] = self.stays[other], self.stays[one]

    def _on_faint(self, event: Event, stay: Stay) -> None:
        self.faints[stay.who[:2]] += 1
        self.last_faint_turn[stay.who[:2]] = self._tracker.turn

    def _on_move(self, event: Event, stay: Stay) -> None:
        self.mover, self.move = stay, to_id(event.args[1])
        origin = effect_name(event.tags.get("from", ""))
        if origin == "lockedmove":
            stay.streak += 1
        elif not origin:
            stay.streak, stay.chose = 1, self.move
            self.wear[stay.who].pp_spent[self.move] += 1 + self._pressure(event)
        if origin in UNCHOSEN_LINES:
            stay.has_acted, stay.aimed_at = True, "".join(event.args[2:3])[:3]
            stay.attempts += 1
        if "still" in event.tags:
            return
        if self.move in DELAYED:
            self.delayed[event.args[0][:3]][self.move] = self._onset(event)
        elif self.move in UNANNOUNCED:
            self._renew(stay, self.move, event)

    def _pressure(self, event: Event) -> int:
        """The extra PP that this move costs."""
        move, aim = self._tracker.dex.moves.get(self.move or ""), "".join(event.args[2:3])[:3]
        reaches_all = move is not None and (
            move.target[:3] == "all" or "mustpressure" in move.flags
        )
        reaches_all &= move is not None and not move.target.startswith(("ally", "allies"))
        return sum(
            (stint.ability or stint.pokemon.ability) == "Pressure" and stint.pokemon.hp_percent > 0
            for side, history in self._tracker.sides.items()
            for position, stint in history.stints.items()
            if side != event.args[0][:2] and (reaches_all or side + position == aim)
        )

    def _renew(self, stay: Stay, name: str, event: Event) -> None:
        """For one that grows when it comes again on the next turn."""
        before, stay.onsets[name] = stay.onsets.get(name), self._onset(event)
        if before and before.upkeeps == self.upkeeps - 1:
            stay.onsets[name].count = before.count + 1

    def _on_cant(self, event: Event, stay: Stay) -> None:
        if "of" in event.tags:
            return self._on_minor_fail(event, stay)
        stay.has_acted, stay.streak = True, 0
        stay.attempts += 1
        if event.args[1] != "recharge":
            stay.failed_on_turn = self._tracker.turn
        if event.args[1] in ("slp", "frz") and (status := self.wear[stay.who].status):
            status.count += 1

    def _on_minor_fail(self, event: Event, _: Stay) -> None:
        if self.mover and "unboost" not in event.args:
            self.mover.failed_on_turn = self._tracker.turn

    _on_minor_miss = _on_minor_immune = _on_minor_notarget = _on_minor_fail

    def _on_minor_damage(self, event: Event, stay: Stay) -> None:
        cause = event.tags.get("from")
        if cause == "psn":
            stay.toxic_stage += 1
        elif cause == "confusion":
            self._on_cant(Event("cant", [event.args[0], cause], {}), stay)
        elif cause is None and self.mover and self.mover is not stay:
            self.wear[stay.who].times_attacked += 1
            self.mover.failed_on_turn = -1

    def _on_minor_heal(self, event: Event, _: Stay) -> None:
        self.delayed[event.args[0][:3]].pop(to_id(effect_name(event.tags.get("from", ""))), None)

    def _on_minor_status(self, event: Event, stay: Stay) -> None:
        self.wear[stay.who].status, stay.toxic_stage = self._onset(event), 0

    def _on_minor_start(self, event: Event, stay: Stay) -> None:
        name, onset = to_id(effect_name(event.args[1])), self._onset(event, stay)
        if name in ("futuresight", "doomdesire"):
            self.delayed[stay.aimed_at]["futuremove"] = onset
            return
        if name == "encore":
            stint = self._tracker.stint(event.args[0])
            onset.detail = stint.last_move if stint else None
        if "fatigue" in event.tags:
            stay.streak = 0
        if name == "typechange" and "from" not in event.tags and name in stay.onsets:
            return
        stay.onsets[name] = onset

    def _on_minor_activate(self, event: Event, stay: Stay) -> None:
        name = to_id(effect_name(event.args[1])) if len(event.args) > 1 else ""
        if name in ("confusion", "substitute") and name in stay.onsets:
            stay.onsets[name].count += 1
        elif name in ("protosynthesis", "quarkdrive"):
            stay.onsets[name] = self._onset(event)
            stay.onsets[name].detail = "item" if "fromitem" in event.tags else None
        elif name == "protect" and self.mover:
            self.mover.streak = 0
        elif name in ("trapped", "commander") or name == self.move:
            stay.onsets["bound" if name == self.move else name] = self._onset(event)

    def _on_minor_singleturn(self, event: Event, stay: Stay) -> None:
        name = effect_name(event.args[1])
        stay.this_turn.append((self.move or "") if name == "Protect" else to_id(name))
        if name in STALLING:
            self._renew(stay, "stall", event)

    def _on_minor_transform(self, event: Event, stay: Stay) -> None:
        stay.onsets["transform"] = Onset(self.upkeeps, who(event.args[1]), None)
        stay.chose = None

    def _on_minor_item(self, event: Event, stay: Stay) -> None:
        if event.tags.get("from", "").startswith("move"):
            stay.chose = None

    def _on_minor_enditem(self, event: Event, stay: Stay) -> None:
        stay.lost_item, wear = True, self.wear[stay.who]
        if "from" not in event.tags:
            wear.last_item = to_id(event.args[1])
        wear.ate_berry |= "eat" in event.tags

    def _on_minor_weather(self, event: Event, _: Stay) -> None:
        if "upkeep" not in event.tags:
            self.onsets["weather"] = self._onset(event)

    def _on_minor_fieldstart(self, event: Event, _: Stay) -> None:
        self.onsets[to_id(effect_name(event.args[0]))] = self._onset(event)

    def _on_minor_sidestart(self, event: Event, _: Stay) -> None:
        self.onsets[event.args[0][:2] + to_id(effect_name(event.args[1]))] = self._onset(event)

    def _on_minor_swapsideconditions(self, event: Event, _: Stay) -> None:
        other = {"p1": "p2", "p2": "p1"}
        self.onsets = {other.get(k[:2], k[:2]) + k[2:]: v for k, v in self.onsets.items()}


def who(ident: str) -> str:
    """`p1a: Eevee`, wherever it stands, is `p1: Eevee`."""
    return f"{ident[:2]}: {ident.partition(': ')[2]}"
