"""The trainer's use of rollouts: off the event loop, and never past a given moment."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import TypeVar

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.rollouts.api import Consequences, Rollout, Rollouts
from pokeladder.battle.rollouts.engines import in_a_thread
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.showdown.dex import to_id
from pokeladder.battle.view.observation import Observation

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

# One for each guess at the foe, so that a count that is cut short still meets them all.
ROLLOUTS_A_BATCH = 8
MOST_SETS = 4
# The guesses that go to the sets which the model ranked first and second. Every other keeps one.
SHARES = (4, 2)


async def _by(due: float, work: Callable[[], Result]) -> Result | None:
    """None if it is late or fails: the model can choose without."""
    if time.monotonic() >= due:
        return None
    try:
        async with asyncio.timeout(due - time.monotonic()):
            return await in_a_thread(work)
    except TimeoutError:
        return None
    except (SimulatorError, UserError):
        logger.exception("the trainer goes on without rollouts")
        return None


class Simulation:
    def __init__(self, observation: Observation) -> None:
        self._observation = observation
        self._rollouts = Rollouts._of(observation, seed=observation.random_seed)

    async def guessed_sets(self, due: float) -> dict[str, list[str]]:
        """By the sets that they give to the foes on the field: the guessed teams, as pastes."""
        foes = [foe.species for foe in self._observation.state.foe.active if not foe.fainted]
        teams = defaultdict(list)
        for guess in await _by(due, lambda: self._rollouts.guesses) or ():
            sets = (self._set_of(species, guess.paste) for species in foes)
            teams["; ".join(filter(None, sets))].append(guess.paste)
        return dict(sorted(teams.items(), key=lambda pair: -len(pair[1]))[:MOST_SETS])

    def _set_of(self, species: str, paste: str) -> str:
        sets = {self._family(re.split(r" [(@]|\n", each)[0]): each for each in paste.split("\n\n")}
        text = sets.get(self._family(species), "")
        item, ability = (re.search(f"{key} (.*\\S)", text) for key in ("@", "Ability:"))
        moves = sorted(re.findall(r"(?m)^- (.*\S)", text))
        held = f"{item[1] if item else 'no item'}, {ability[1] if ability else 'no ability'}"
        return text and f"{species} with {held}, {' / '.join(moves)}"

    def _family(self, name: str) -> str:
        species = self._observation.dex.species.get(to_id(name))
        return species.base_species if species else name

    def favour(self, ranked: list[list[str]]) -> None:
        """`ranked` holds each set's teams, the likeliest set first."""
        shares = [*SHARES, *[1] * len(ranked)]
        teams = [t for n, pastes in enumerate(ranked) for t in islice(cycle(pastes), shares[n])]
        seen = self._observation
        self._rollouts = Rollouts._of(seen, seed=seen.random_seed, foe_teams=teams)

    async def play(
        self, plays: list[Action], numbers: range, turns: int, due: float
    ) -> dict[Action, Consequences]:
        """All get the same number: as many as there was time for. Empty if that is none."""
        told: dict[Action, list[Rollout]] = defaultdict(list)
        ids = [play.id for play in plays]
        for first in range(0, len(numbers), ROLLOUTS_A_BATCH):
            some = numbers[first : first + ROLLOUTS_A_BATCH]
            batch = await _by(due, partial(self._rollouts._told, ids, some, turns))
            if batch is None:
                break
            for play, rollouts in zip(plays, batch, strict=True):
                told[play] += rollouts
        return {play: Consequences(play.id, tuple(rollouts)) for play, rollouts in told.items()}
