"""Positions from simulated games, with the scorer's shortlist and what each action is worth."""

import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rules.deal import derive, draw, make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup, prepare
from pokeladder.battle.showdown.install import find_node, install_engine
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.harnesses.gates import Ranking, rank
from pokeladder.bots.reference import reference_player, seen_by

FORMATS = (
    *("gen9randombattle", "gen9randomdoublesbattle", "gen9ou"),
    *("gen9vgc2025regi", "gen9randombattle", "gen9championsvgc2026regmb"),
)
OPPONENTS = ("max-damage", "minimax", "heuristic")
POSITIONS_A_GAME = 4
# In healthy Pokémon. A smaller loss is within the rollouts' noise, and not worth a model call.
MISTAKE = 0.2


@dataclass(frozen=True)
class Position:
    game: int
    ranking: Ranking
    values: list[float]

    @property
    def is_mistake(self) -> bool:
        return max(self.values) - self.values[0] > MISTAKE


async def positions(games: range) -> AsyncIterator[Position]:
    command = [find_node(), str(Path(__file__).with_name("gate_judge.js")), str(install_engine())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as judge:
        assert judge.stdin and judge.stdout
        async with aclosing(await Simulator.start()) as simulator:
            setups = {name: await prepare(simulator, Rules(name), []) for name in set(FORMATS)}
            for game in games:
                for ranking, before in await _sample(simulator, setups, game):
                    asked = {"inputLog": before, "actions": [a.id for a in ranking.shortlist]}
                    judge.stdin.write(json.dumps(asked).encode() + b"\n")
                    judge.stdin.flush()
                    yield Position(game, ranking, json.loads(judge.stdout.readline()))


async def _sample(
    simulator: Simulator, setups: dict[str, Setup], game: int
) -> list[tuple[Ranking, list[str]]]:
    """The scorer plays p1. Gives a few of its decisions, each with the input log up to it."""
    setup, secret = setups[FORMATS[game % len(FORMATS)]], derive("gate", game)
    rankings: dict[int, Ranking] = {}

    async def scorer(observation: Observation) -> Answer:
        if observation.phase == "preview":
            return Answer(observation.random_action().id)
        rankings[observation.number] = rank(seen_by("minimax", observation))
        return Answer(rankings[observation.number].shortlist[0].id)

    opponent = reference_player(OPPONENTS[draw(secret, len(OPPONENTS))])
    deal = await make_deal(simulator, setup, secret, secret)
    players = Player("scorer", None, scorer, builtin=True), opponent
    log = await play_game(simulator, match_fixtures("gate", secret, setup.rules, deal, *players)[0])
    if any(decision.refused for decision in log.decisions):
        return []
    lines = [place for place, line in enumerate(log.input_log) if line.startswith(">p1 ")]
    numbers = [number for number, ranking in rankings.items() if len(ranking.shortlist) > 1]
    numbers.sort(key=lambda number: derive(secret, "sample", number))
    return [(rankings[n], log.input_log[: lines[n - 1]]) for n in numbers[:POSITIONS_A_GAME]]
