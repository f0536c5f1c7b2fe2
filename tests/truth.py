"""Holds `state` against the simulator's own insides."""

import asyncio
import json
import subprocess
from pathlib import Path

from battle.agent import Answer, Player
from battle.dex import to_id
from battle.install import find_node, install_engine
from tests.games import play

VOLATILES = {"substitute", "confusion", "leechseed", "taunt", "encore", "saltcure", "mustrecharge"}


async def wrong_claims(simulator, seeds, **rules):
    """Plays a random game on each seed. Returns what `state` got wrong, and how many it checked."""

    async def watched_game(seed):
        states = {}

        async def watcher(observation):
            assert observation.text
            states[observation.side, observation.number] = observation.state
            return Answer(observation.random_action().id)

        player = Player("watcher", None, watcher, builtin=True)
        return await play(simulator, player, player, seed=seed, **rules), states

    games = await asyncio.gather(*map(watched_game, seeds))
    command = [find_node(), Path(__file__).with_suffix(".js"), install_engine()]
    inputs = json.dumps([log.input_log for log, _ in games]).encode()
    truths = json.loads(subprocess.check_output(command, input=inputs))
    wrong, checked = [], 0
    for seed, (log, states), truth in zip(seeds, games, truths, strict=True):
        for side in ("p1", "p2"):
            decisions = enumerate((d for d in log.decisions if d.side == side), 1)
            accepted = [number for number, decision in decisions if not decision.refused]
            for number, real in zip(accepted, truth[side], strict=True):
                if state := states.get((side, number)):
                    checked += 1
                    wrong += [(seed, side, state.turn, *w) for w in _differences(state, real)]
    return wrong, checked


def _differences(state, real):
    claims = [
        ("weather", to_id(state.weather.name) if state.weather else "", real["weather"]),
        ("terrain", to_id(state.terrain.name) if state.terrain else "", real["terrain"]),
    ]
    for seat in state.seats:
        side = real[seat.side]
        conditions = {to_id(c.name): c.layers for c in seat.conditions}
        claims += [("conditions", conditions, side["conditions"])]
        claims += [("remaining", seat.remaining, side["remaining"])]
        # A foe is given as it appears, so a side with an Illusion has a test of its own.
        if seat.relation == "self" or not side["has_illusion"]:
            for shown, true in zip(seat.active, side["active"], strict=True):
                found = _pokemon_claims(shown, true)
                claims += [(f"{seat.relation} {shown.species} {c[0]}", *c[1:]) for c in found]
    return [claim for claim in claims if claim[1] != claim[2]]


def _pokemon_claims(shown, true):
    yield "fainted", shown.fainted, true["hp"] == 0
    if shown.fainted:
        return
    yield "species", shown.species, true["species"]
    yield "status", shown.status, true["status"]
    yield "boosts", shown.boosts, true["boosts"]
    yield "hp", abs(shown.hp_percent - 100 * true["hp"] / true["max_hp"]) <= 1, True
    yield "moves", [m.id for m in shown.moves if m.id not in true["moves"]], []
    volatiles = {to_id(name) for name in shown.volatiles}
    yield "volatiles", volatiles & VOLATILES, set(true["volatiles"]) & VOLATILES
    # Roost takes away the Flying type until the end of the turn.
    if "roost" not in true["volatiles"]:
        yield "types", list(shown.types), true["types"]
    for name in ("item", "ability", "stats"):
        if getattr(shown, name) is not None:
            yield name, getattr(shown, name), true[name]
