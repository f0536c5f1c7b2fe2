"""A recorded game as frames to step through: a position, the choices made, and what followed."""

import zlib
from dataclasses import dataclass, replace
from functools import lru_cache

from battle.asking import Decision
from battle.log import GameLog, parse_log
from battle.observation import Observation
from battle.position import spectator_state
from battle.review import rounds
from battle.simulator import Simulator
from battle.state import Pokemon, Seat, State
from bots.explain import Narrowing, narrowing
from ladder.models import Entrant
from ladder.referee import with_simulator

MOST_WEIGHTS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Choice:
    decision: Decision
    label: str
    legal: int
    # The likeliest few, each with its label and its share of all the weight.
    weights: list[tuple[str, float]]
    narrowing: Narrowing | None


@dataclass(frozen=True, slots=True)
class Frame:
    turn: int
    # By side, as that player knew it.
    states: dict[str, State]
    choices: list[Choice]
    followed: list[str]


def scorer_of(entrant: Entrant | None) -> str:
    """The built-in bot whose scores lie behind this entrant's choices, if there is one."""
    if entrant and entrant.backend and entrant.backend.harness == "hybrid-1":
        return "minimax"
    return entrant.agent.bot if entrant else ""


@lru_cache(16)
def replay(compressed_log: bytes, scorers: tuple[str, ...]) -> tuple[GameLog, list[Frame]]:
    """`scorers` is in seat order."""
    log = parse_log(zlib.decompress(compressed_log))
    return log, with_simulator(lambda simulator: _frames(simulator, log, scorers))


async def _frames(simulator: Simulator, log: GameLog, scorers: tuple[str, ...]) -> list[Frame]:
    by_side = {player.side: scorer for player, scorer in zip(log.players, scorers, strict=True)}
    frames: list[Frame] = []
    async for now in rounds(simulator, log):
        if frames:
            frames[-1].followed.extend(now.lines)
        states = {side: seen.state for side, seen in now.observations.items()}
        choices = [_choice(d, now.observations[d.side], by_side[d.side]) for d in now.decisions]
        frames.append(Frame(now.turn, states, choices, []))
    # No request follows the last turn, so each player's own side is brought up to date by the log.
    public = spectator_state(await simulator.dex(log.format), log.log)
    for seat in public.seats:
        state = frames[-1].states[seat.side]
        frames[-1].states[seat.side] = replace(
            state, seats=(_at_the_end(state.own, seat), state.foe)
        )
    return [frame for frame in frames[:-1] if frame.choices] + frames[-1:]


def _at_the_end(own: Seat, public: Seat) -> Seat:
    known = {pokemon.species: pokemon for pokemon in own.active + own.bench}

    def merged(seen: Pokemon) -> Pokemon:
        full = known.get(seen.species, seen)
        return replace(
            seen,
            moves=full.moves,
            ability=full.ability,
            item=full.item if seen.item is None else seen.item,
        )

    appeared = [pokemon for pokemon in public.bench if pokemon.has_appeared]
    unseen = [pokemon for pokemon in own.bench if not pokemon.has_appeared]
    shown = {pokemon.species for pokemon in (*public.active, *appeared)}
    bench = (*map(merged, appeared), *(p for p in unseen if p.species not in shown))
    return replace(public, relation="self", active=tuple(map(merged, public.active)), bench=bench)


def _choice(decision: Decision, observation: Observation, scorer: str) -> Choice:
    labels = {action.id: action.label for action in observation.actions}
    weights = decision.weights or {}
    largest = max(weights.values(), default=0)
    # Scaled first, since their sum may overflow.
    scaled = {action: weight / largest for action, weight in weights.items() if weight}
    likeliest = sorted(scaled, key=lambda action: -scaled[action])[:MOST_WEIGHTS_SHOWN]
    return Choice(
        decision,
        labels[decision.action],
        len(labels),
        [
            (labels.get(action, action), scaled[action] / sum(scaled.values()))
            for action in likeliest
        ],
        narrowing(scorer, observation) if decision.source == "agent" else None,
    )
