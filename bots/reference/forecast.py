"""One turn played out by the approximate formula, and a score for the position that it leaves.

Chance is carried as weights, not branches: a 90% accurate knockout leaves its target 0.1 `alive`,
and what that target then does counts for a tenth.
"""

from dataclasses import dataclass, replace
from math import log2

from pokeladder.battle.showdown.dex import Dex, MoveData, to_id
from pokeladder.battle.view.state import Condition, Pokemon, Seat
from pokeladder.bots.reference.damage import Fighter, accuracy, damage, fighter, struck
from pokeladder.bots.reference.old_generations import CHANCE_TO_THAW, is_stopped_by_type

OURS, THEIRS = 0, 1

ALIVE_WORTH = 1.0
FULL_HP_WORTH = 0.9
STATUS_COST = {"slp": 0.25, "frz": 0.25, "brn": 0.18, "par": 0.18, "tox": 0.18, "psn": 0.12}
MATCHUP_WORTH = 0.08
BOOST_WORTH = 0.03
HAZARD_WORTH_PER_RESERVE = 0.03
SWITCH_PENALTY = 0.3
SPENDING_PENALTY = 0.1
PROTECT_PENALTY = 0.1

# Rolls and unknown stats blur a hit: it may be this much stronger or weaker than we work out.
DOUBT = 0.2

MOST_LAYERS = {"stealthrock": 1, "spikes": 3, "toxicspikes": 2, "stickyweb": 1}
SPIKES_DAMAGE = (0, 1 / 8, 1 / 6, 1 / 4)
CHANCE_TO_MOVE = {"slp": 0.35, "frz": 0.2, "par": 0.75}
PROTECTING_MOVES = frozenset(
    {
        "protect",
        "detect",
        "spikyshield",
        "banefulbunker",
        "kingsshield",
        "silktrap",
        "burningbulwark",
    }
)
WEATHER_TYPES = {"SunnyDay": ("Fire", "Water"), "RainDance": ("Water", "Fire")}
UNCHARGED_IN = {"Fire": ("solarbeam", "solarblade"), "Water": ("electroshot",)}
FIRST_TURN_ONLY = ("fakeout", "firstimpression")
# Moves that spend two turns on one hit.
SLOW_FLAGS = frozenset({"charge", "recharge", "futuremove"})


@dataclass(slots=True)
class Unit(Fighter):
    status: str | None = None
    guts: bool = False
    just_entered: bool = True
    just_protected: bool = False
    alive: float = 1.0
    # The rest belongs to the turn being played out: the worth of the boosts and status that it
    # gets, and the chances that it is open to attack and that it has not flinched.
    gained: float = 0.0
    exposed: float = 1.0
    steady: float = 1.0

    def copy(self) -> "Unit":
        return Unit(
            *(self.level, self.types, self.original_types, self.stats, self.boosts, self.hp),
            *(self.status, self.guts, self.just_entered, self.just_protected, self.alive),
        )


def unit(dex: Dex, pokemon: Pokemon) -> Unit:
    base = fighter(dex, pokemon)
    return Unit(
        *(base.level, base.types, base.original_types, base.stats, base.boosts, base.hp),
        status=pokemon.status,
        guts=pokemon.ability == "Guts",
        just_entered=pokemon.just_entered,
        just_protected=pokemon.last_move in PROTECTING_MOVES,
        alive=0.0 if pokemon.fainted else 1.0,
    )


@dataclass(frozen=True, slots=True)
class Order:
    """What one active Pokémon does: a move, a switch, or with neither, nothing."""

    move: MoveData | None = None
    target: int | None = None
    tera_type: str | None = None
    # Whether it uses up something that a side has once a game.
    spends: bool = False
    incoming: Unit | None = None


@dataclass(frozen=True, slots=True)
class Camp:
    active: list[Unit]
    reserves: int
    # By id, the layers of each hazard or other condition on its side.
    hazards: dict[str, int]
    # Whether Sleep Clause is taken to shield it. That is heeded in the old generations alone.
    has_sleeper: bool


def camp(dex: Dex, seat: Seat) -> Camp:
    layers = {to_id(condition.name): condition.layers for condition in seat.conditions}
    reserves = seat.remaining - sum(not pokemon.fainted for pokemon in seat.active)
    has_sleeper = dex.is_old and any(pokemon.status == "slp" for pokemon in seat.bench)
    return Camp([unit(dex, pokemon) for pokemon in seat.active], reserves, layers, has_sleeper)


def has_room(dex: Dex, hazard: str | None, side: Camp) -> bool:
    """For another layer of it."""
    most = 1 if dex.generation == 2 and hazard == "spikes" else MOST_LAYERS.get(hazard or "", 0)
    return side.hazards.get(hazard or "", 0) < most


def hit(dex: Dex, move: MoveData, attacker: Unit, defender: Unit) -> float:
    """`damage`, with what minimax knows beyond max-damage."""
    if move.id in FIRST_TURN_ONLY and not attacker.just_entered:
        return 0.0
    share = damage(dex, move, attacker, defender)
    if move.category == "Physical" and attacker.status:
        share *= 1.5 if attacker.guts else 0.5 if attacker.status == "brn" else 1.0
    if dex.generation == 1 and "recharge" in move.flags and share >= defender.hp:
        # A knockout needs no recharge.
        return share
    return share / 2 if move.flags & SLOW_FLAGS else share


def in_weather(move: MoveData, weather: Condition | None) -> MoveData:
    favoured, dampened = WEATHER_TYPES.get(weather.name if weather else "", (None, None))
    if favoured is None:
        return move
    if move.id == "weatherball":
        move = replace(move, type=favoured, power=2 * move.power)
    if move.id in UNCHARGED_IN[favoured]:
        move = replace(move, flags=move.flags - SLOW_FLAGS)
    factor = {favoured: 1.5, dampened: 0.5}.get(move.type)
    return replace(move, power=round(move.power * factor)) if factor else move


def entry_damage(dex: Dex, entering: Unit, hazards: dict[str, int]) -> float:
    rocks = dex.effectiveness("Rock", entering.types) / 8 if "stealthrock" in hazards else 0.0
    return rocks + (0 if "Flying" in entering.types else SPIKES_DAMAGE[hazards.get("spikes", 0)])


def play_out(
    dex: Dex, camps: tuple[Camp, Camp], orders: tuple[tuple[Order, ...], ...], trick_room: bool
) -> float:
    """How much better for us the position is after this turn. Only differences matter."""
    units: list[list[Unit]] = [[], []]
    gains, moves = [0.0, 0.0], []
    for side in (OURS, THEIRS):
        for position, order in enumerate(orders[side]):
            leaving = camps[side].active[position]
            acting = (order.incoming or leaving).copy()
            units[side].append(acting)
            gains[side] -= _lasting_worth(acting) + SPENDING_PENALTY * order.spends
            if order.incoming:
                gains[side] -= SWITCH_PENALTY + _boost_worth(leaving)
                _wound(acting, entry_damage(dex, acting, camps[side].hazards), 1.0)
            if order.tera_type and order.tera_type != "Stellar":
                acting.types = (order.tera_type,)
            if order.move:
                # On a speed tie we assume the worst: the foe goes first.
                place = (
                    order.move.priority,
                    _speed(dex, acting, camps[side], trick_room),
                    side,
                    position,
                )
                moves.append((place, order.move, order.target))

    for (*_, side, position), move, target in sorted(moves, key=lambda m: m[0], reverse=True):
        hits = struck(move, target, position, units[side], units[1 - side])
        gains[side] += _use(dex, move, units[side][position], hits, camps[1 - side])

    ours, theirs = (gains[side] + sum(map(_lasting_worth, units[side])) for side in (OURS, THEIRS))
    pairs = [(one, other) for one in units[OURS] for other in units[THEIRS]]
    return ours - theirs + sum(_matchup(dex, *pair) for pair in pairs) / len(units[OURS])


def _speed(dex: Dex, mover: Unit, home: Camp, trick_room: bool) -> float:
    slowed = 0.25 if dex.is_old else 0.5
    speed = mover.stat("spe") * (slowed if mover.status == "par" else 1.0)
    speed *= 2 if "tailwind" in home.hazards else 1
    return -speed if trick_room else speed


def _chance_to_move(dex: Dex, user: Unit) -> float:
    chance = CHANCE_TO_MOVE.get(user.status or "", 1.0)
    return CHANCE_TO_THAW.get(dex.generation, chance) if user.status == "frz" else chance


def _use(dex: Dex, move: MoveData, user: Unit, hits: list[tuple[Unit, float]], foes: Camp) -> float:
    """Applies a move. Returns any worth that no Pokémon carries."""
    chance = user.alive * user.steady * _chance_to_move(dex, user) * accuracy(move)
    if move.self_destructs:
        _wound(user, 1.0, 1.0)
    if move.category != "Status":
        landed = [_attack(dex, move, user, target, abs(w), chance) for target, w in hits]
        _boost(user, move.self_boosts, chance if any(landed) else 0.0)
        return 0.0
    if move.protects:
        # Alone, it only puts the same choice off for a turn.
        if len(foes.active) > 1 and not user.just_protected:
            user.exposed = 1 - chance
        return -PROTECT_PENALTY
    _wound(user, -move.heal, chance)
    if move.target in ("self", "allies", "adjacentAllyOrSelf"):
        _boost(user, move.boosts, chance)
    else:
        for target, _ in hits:
            _boost(target, move.boosts, chance * target.exposed)
            if move.status and not target.status and can_afflict(dex, move, target, foes):
                target.gained -= STATUS_COST[move.status] * chance * target.exposed
    if has_room(dex, move.side_condition, foes):
        return HAZARD_WORTH_PER_RESERVE * foes.reserves * chance
    return 0.0


def _attack(
    dex: Dex, move: MoveData, user: Unit, target: Unit, weight: float, chance: float
) -> bool:
    share, chance = weight * hit(dex, move, user, target), chance * target.exposed
    dealt = min(share, target.hp) * target.stats["hp"] / user.stats["hp"]
    if target.hp:
        fatal = min(1.0, max(0.0, (share / target.hp - 1 + DOUBT) / (2 * DOUBT)))
        _wound(target, target.hp, chance * fatal)
        if fatal < 1:
            survived = chance * (1 - fatal) / (1 - chance * fatal)
            _wound(target, min(share, (1 - DOUBT / 2) * target.hp), survived)
    if move.recoil or move.drain:
        _wound(user, dealt * (move.recoil - move.drain), chance)
    if share and move.id == "fakeout":
        target.steady *= 1 - chance
    return share > 0


def can_afflict(dex: Dex, move: MoveData, target: Unit, foes: Camp) -> bool:
    if move.status == "slp" and foes.has_sleeper:
        return False
    barriers = [move.status or ""]
    barriers += ["powder"] if "powder" in move.flags else []
    barriers += [move.type] if move.id == "thunderwave" or is_stopped_by_type(dex, move) else []
    return all(dex.effectiveness(barrier, target.types) for barrier in barriers)


def _wound(victim: Unit, share: float, chance: float) -> None:
    """`hp` stays the HP that it has if it is still standing. A negative share heals."""
    if share >= victim.hp:
        victim.alive *= 1 - chance
    else:
        victim.hp = min(1.0, victim.hp - share * chance)


def _boost(boosted: Unit, changes: dict[str, int], chance: float) -> None:
    for stat, change in changes.items():
        stage = boosted.boosts.get(stat, 0)
        boosted.gained += BOOST_WORTH * chance * (max(-6, min(6, stage + change)) - stage)


def _boost_worth(boosted: Unit) -> float:
    return BOOST_WORTH * sum(boosted.boosts.values())


def _lasting_worth(counted: Unit) -> float:
    worth = ALIVE_WORTH + FULL_HP_WORTH * counted.hp - STATUS_COST.get(counted.status or "", 0.0)
    return counted.alive * (worth + _boost_worth(counted) + counted.gained)


def _matchup(dex: Dex, ours: Unit, theirs: Unit) -> float:
    edge = _type_edge(dex, ours, theirs) - _type_edge(dex, theirs, ours)
    return MATCHUP_WORTH * edge * ours.alive * theirs.alive


def _type_edge(dex: Dex, attacker: Unit, defender: Unit) -> float:
    best = max((dex.effectiveness(t, defender.types) for t in attacker.original_types), default=1)
    return log2(max(best, 0.25))
