"""Minimax's guess at what a foe is likeliest to do."""

from dataclasses import replace

from battle.dex import Dex, MoveData
from battle.state import Pokemon, Seat
from bots.reference.damage import estimate_stats
from bots.reference.forecast import Order, Unit, unit

REPLIES = 3
GUESSED_POWER = 90
STATUS_MOVE_WEIGHT = 30
UNSEEN_BASE_STAT = 90


def likely_replies(dex: Dex, foes: Seat, ours: Unit, our_moves: list[MoveData]) -> list[Order]:
    foe = foes.active[0]
    moves = sorted(known_or_guessed_moves(dex, foe), key=lambda m: -_weight(dex, m, ours))
    attacks = [move.type for move in our_moves if move.category != "Status"]
    threats = [attack for attack in attacks if dex.effectiveness(attack, foe.types) > 1]
    refuge = _refuge(dex, foes, threats) if threats else None
    switches = [Order(incoming=refuge)] if refuge else []
    return [Order(move) for move in moves[: REPLIES - len(switches)]] + switches


def known_or_guessed_moves(dex: Dex, foe: Pokemon) -> list[MoveData]:
    """Its revealed moves; and until one is an attack, a strong attack of each of its types."""
    moves = [dex.moves[move.id] for move in foe.moves]
    if all(move.category == "Status" for move in moves):
        physical = foe.base_stats["atk"] >= foe.base_stats["spa"]
        plain = dex.moves["strength" if physical else "dragonpulse"]
        moves += [replace(plain, type=t, power=GUESSED_POWER) for t in foe.original_types]
    return moves or [dex.moves["struggle"]]


def _weight(dex: Dex, move: MoveData, ours: Unit) -> float:
    if move.category == "Status":
        return STATUS_MOVE_WEIGHT
    return (move.power or GUESSED_POWER) * move.hits[1] * dex.effectiveness(move.type, ours.types)


def _refuge(dex: Dex, foes: Seat, threats: list[str]) -> Unit | None:
    """The seen reserve that best takes our attack; failing that, an average unseen one."""
    seen = [pokemon for pokemon in foes.bench if not pokemon.fainted]
    if foes.remaining <= 1:
        return None
    if seen:
        return unit(min(seen, key=lambda p: max(dex.effectiveness(t, p.types) for t in threats)))
    foe = foes.active[0]
    stats = estimate_stats(dict.fromkeys(foe.base_stats, UNSEEN_BASE_STAT), foe.level)
    return Unit(foe.level, (), (), stats, {}, 1.0)
