"""Steps a second in BattleEnv, and in poke-env's own environment on Showdown's chat server.

python -m benchmarks.steps [--steps N] [--rounds N] [--opponent BOT]

Each is one environment in gen9randombattle, in which random legal actions meet a bot.
They take turns, since a machine's speed drifts, and a first round warms both up.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from statistics import median
from typing import Any

import gymnasium
import numpy as np
import psutil

from benchmarks import chat_server
from pokeladder import BattleEnv
from pokeladder.battle.showdown.install import install_engine

Env = gymnasium.Env[Any, Any]
# Ours, each with the nearest of poke-env's.
OPPONENTS = {"random": "RandomPlayer", "max-damage": "MaxBasePowerPlayer"}


def poke_envs_own(opponent: str) -> Env:
    import poke_env
    from poke_env.environment import SingleAgentWrapper, SinglesEnv

    class Least(SinglesEnv):
        """Poke-env leaves the observation to its user. This one costs it next to nothing."""

        def embed_battle(self, battle: Any) -> Any:
            return np.zeros(1, np.float32)

        def calc_reward(self, battle: Any) -> float:
            return float(bool(battle.won))

    env = Least(log_level=40, strict=False, open_timeout=None, challenge_timeout=300)
    env.observation_spaces = dict.fromkeys(env.possible_agents, gymnasium.spaces.Box(0, 1))
    return SingleAgentWrapper(env, getattr(poke_env, opponent)(start_listening=False))


def stepping(env: Env) -> Iterator[None]:
    random = np.random.default_rng(0)
    while True:
        seen, _ = env.reset(seed=int(random.integers(2**32)))
        terminated = truncated = False
        while not (terminated or truncated):
            legal = np.flatnonzero(seen["action_mask"])
            seen, _, terminated, truncated, _ = env.step(legal[random.integers(len(legal))])
            # Poke-env also stops where there is nothing to choose, and BattleEnv does not.
            if len(legal) > 1:
                yield


def cpu_seconds() -> float:
    """Of this process and all that it has started."""
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:2])
    return total


def measure(steps: Iterator[None], count: int) -> tuple[float, float]:
    """Steps a second, and milliseconds of CPU a step."""
    used, started = cpu_seconds(), time.perf_counter()
    for _ in islice(steps, count):
        pass
    return count / (time.perf_counter() - started), 1000 * (cpu_seconds() - used) / count


def compare(opponent: str, count: int, rounds: int) -> None:
    print(f"Against {opponent} and {OPPONENTS[opponent]}:")
    rates, cpus = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    # It ends with the server. To close it after a failure would wait for ever.
    theirs = poke_envs_own(OPPONENTS[opponent])
    with closing(BattleEnv(opponent=opponent)) as ours:
        steps = {"BattleEnv": stepping(ours), "poke-env": stepping(theirs)}
        for label in ["warm-up", *(f"round {n + 1}" for n in range(rounds))]:
            for name in steps:
                rate, cpu = measure(steps[name], count)
                rates[name].append(rate)
                cpus[name].append(cpu)
                print(f"{label} {name:10} {rate:5.0f} steps/s {cpu:5.2f} ms of CPU", flush=True)
    rate, their_rate = (median(found[1:]) for found in rates.values())
    cpu, their_cpu = (median(found[1:]) for found in cpus.values())
    print(f"steps a second: {rate:.0f} / {their_rate:.0f} = {rate / their_rate:.2f}")
    print(f"ms of CPU a step: {their_cpu:.2f} / {cpu:.2f} = {their_cpu / cpu:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--opponent", choices=OPPONENTS, help="(default: each in turn)")
    arguments = parser.parse_args()
    if os.getpid() != 1:
        install_engine()
        again = [sys.executable, "-m", "benchmarks.steps", *sys.argv[1:]]
        sys.exit(subprocess.call([*chat_server.ISOLATED, "--mount-proc", *again]))
    with chat_server.serving():
        for opponent in [arguments.opponent] if arguments.opponent else OPPONENTS:
            compare(opponent, arguments.steps, arguments.rounds)


if __name__ == "__main__":
    main()
