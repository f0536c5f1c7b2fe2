"""A recorded game as frames to step through: a position, the choices made, and what followed."""

import zlib
from dataclasses import dataclass, replace
from functools import lru_cache

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.records.replaying import rounds
from pokeladder.battle.rules.talk import Message
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.position import spectator_state
from pokeladder.battle.view.state import Pokemon, Seat, State
from pokeladder.bots.reference.explain import Narrowing, narrowing
from pokeladder.ladder.models import Entrant
from pokeladder.ladder.replays.simulator import with_simulator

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
    # In the first frame, what happened before anyone chose.
    opening: list[str]
    said: list[Message]
    # How much of the game's log had been written.
    lines_so_far: int


def scorer_of(entrant: Entrant | None, side: str) -> str:
    """The built-in bot whose scores lie behind this seat's choices, if there is one."""
    if entrant is None:
        return ""
    agent, backend = entrant.agent, entrant.backend
    if side not in SIDES and agent.partner:
        agent, backend = agent.partner, entrant.partner_backend
    return "minimax" if backend and backend.harness == "hybrid-1" else agent.bot


@lru_cache(16)
def replay(compressed_log: bytes, scorers: tuple[str, ...]) -> tuple[GameLog, list[Frame]]:
    """`scorers` is in seat order."""
    log = parse_log(zlib.decompress(compressed_log))
    return log, with_simulator(log.engine, lambda simulator: _frames(simulator, log, scorers))


async def _frames(simulator: Simulator, log: GameLog, scorers: tuple[str, ...]) -> list[Frame]:
    by_side = {player.side: scorer for player, scorer in zip(log.players, scorers, strict=True)}
    frames, opening, lines = list[Frame](), list[str](), 0
    async for now in rounds(simulator, log):
        (frames[-1].followed if frames else opening).extend(now.lines)
        lines += len(now.lines)
        states = {side: seen.state for side, seen in now.observations.items()}
        choices = [
            _choice(
                replace(d, action=now.whole_action(d)), now.observations[d.side], by_side[d.side]
            )
            for d in now.decisions
            if d.half != 2
        ]
        first = [] if frames else opening
        frames.append(Frame(now.turn, states, choices, [], first, now.said, lines))
    # No request follows the last turn, so each player's own side is brought up to date by the log.
    public = spectator_state(await simulator.dex(log.format), log.log)
    for seat in public.seats if log.end in ("win", "tie") else ():
        state = frames[-1].states[seat.side]
        frames[-1].states[seat.side] = replace(
            state, seats=(_at_the_end(state.own, seat), *_others(state, public))
        )
    return [frame for frame in frames[:-1] if frame.choices or frame.said] + frames[-1:]


def _others(state: State, public: State) -> list[Seat]:
    """A partner's too is known from a request, and so is brought up to date."""
    now = {seat.side: seat for seat in public.seats}
    return [
        _at_the_end(seat, now[seat.side]) if seat.relation == "ally" else seat
        for seat in state.seats[1:]
    ]


def _at_the_end(own: Seat, public: Seat) -> Seat:
    known = {pokemon.species: pokemon for pokemon in own.active + own.bench}

    def merged(seen: Pokemon, full: Pokemon | None = None) -> Pokemon:
        if full and full.ability == "Illusion" and not seen.fainted:
            # The log still tells of its disguise.
            hurt = replace(full, hp_percent=seen.hp_percent, hp=None)
            return replace(hurt, status=seen.status, boosts=seen.boosts)
        full = known.get(seen.species, seen)
        item = full.item if seen.item is None else seen.item
        return replace(seen, moves=full.moves, ability=full.ability, item=item)

    # One that was on the field before the last turn, and is not seen to have left it.
    stayed = {
        place: before
        for place, (before, seen) in enumerate(zip(own.active, public.active, strict=False))
        if before.species not in {other.species for other in public.bench if other.has_appeared}
        or seen.may_be_disguised
    }
    active = [merged(seen, stayed.get(place)) for place, seen in enumerate(public.active)]
    bench = [merged(pokemon) for pokemon in public.bench if pokemon.has_appeared]
    bench = [p for p in bench if p.species not in {other.species for other in active}]
    room = own.team_size - len(active) - len(bench)
    shown = {pokemon.species for pokemon in active + bench}
    bench += [pokemon for pokemon in own.bench if pokemon.species not in shown][:room]
    return replace(public, relation="self", active=tuple(active), bench=tuple(bench))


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
