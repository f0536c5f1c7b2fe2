"""Minimax's guess at what the foe is likeliest to do."""

from dataclasses import replace
from itertools import product

from pokeladder.battle.showdown.dex import Dex, MoveData
from pokeladder.battle.view.state import Pokemon, Seat, State
from pokeladder.bots.reference.damage import AVERAGE_BASE_STATS, estimate_stats, moves_of, struck
from pokeladder.bots.reference.forecast import Order, Unit, in_weather, unit
from pokeladder.bots.reference.old_generations import as_it_works, is_physical

REPLIES = 3
GUESSED_POWER = 100
STATUS_MOVE_WEIGHT = 30


def likely_replies(
    dex: Dex, state: State, ours: list[Unit], our_moves: list[MoveData]
) -> list[tuple[Order, ...]]:
    """Each reply is an order for every active foe."""
    foes = state.foe
    options = [_likeliest(dex, state, position, ours) for position in range(len(foes.active))]
    ranked = sorted(product(*options), key=lambda pairs: -sum(weight for weight, _ in pairs))
    replies = [tuple(order for _, order in pairs) for pairs in ranked[:REPLIES]]
    attacks = [move.type for move in our_moves if move.category != "Status"]
    for position, foe in enumerate(foes.active):
        threats = [attack for attack in attacks if dex.effectiveness(attack, foe.types) > 1]
        if threats and not foe.fainted and (refuge := _refuge(dex, foes, foe, threats)):
            switch = (*replies[0][:position], Order(incoming=refuge), *replies[0][position + 1 :])
            return [*replies[: REPLIES - 1], switch]
    return replies


def known_or_guessed_moves(dex: Dex, foe: Pokemon) -> list[MoveData]:
    """Its revealed moves; and until one is an attack, a strong attack of each of its types."""
    moves = moves_of(dex, foe)
    if all(move.category == "Status" for move in moves):
        for attack in foe.original_types:
            plain = dex.moves["strength" if is_physical(dex, attack, foe) else "surf"]
            guess = replace(plain, type=attack, power=GUESSED_POWER, target="normal")
            moves.append(as_it_works(dex, guess, foe))
    return moves or [dex.moves["struggle"]]


def _likeliest(
    dex: Dex, state: State, position: int, ours: list[Unit]
) -> list[tuple[float, Order]]:
    foe = state.foe.active[position]
    if foe.fainted:
        return [(0.0, Order())]
    targets = [number for number, target in enumerate(ours, 1) if target.alive]
    orders = [
        Order(in_weather(move, state.weather), target)
        for move in known_or_guessed_moves(dex, foe)
        for target in (targets if move.target in ("normal", "any", "adjacentFoe") else [None])
    ]
    weighted = [(_weight(dex, order, ours), order) for order in orders or [Order()]]
    return sorted(weighted, key=lambda pair: -pair[0])[:REPLIES]


def _weight(dex: Dex, order: Order, ours: list[Unit]) -> float:
    move = order.move
    if move is None or move.category == "Status":
        return STATUS_MOVE_WEIGHT
    hits = struck(move, order.target, 0, [], ours)
    reach = sum(share * dex.effectiveness(move.type, victim.types) for victim, share in hits)
    return (move.power or GUESSED_POWER) * move.hits[1] * reach


def _refuge(dex: Dex, foes: Seat, leaving: Pokemon, threats: list[str]) -> Unit | None:
    """The seen reserve that best takes our attack; failing that, an average unseen one."""
    if foes.remaining <= sum(not pokemon.fainted for pokemon in foes.active):
        return None
    if seen := [pokemon for pokemon in foes.bench if not pokemon.fainted]:
        return unit(
            dex, min(seen, key=lambda p: max(dex.effectiveness(t, p.types) for t in threats))
        )
    stats = estimate_stats(dex, AVERAGE_BASE_STATS, leaving.level)
    return Unit(leaving.level, (), (), stats, {}, 1.0)
