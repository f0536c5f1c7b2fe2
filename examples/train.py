"""Learns to play gen9randombattle, from nothing, with numpy alone.

    python examples/train.py
    pokeladder play examples/train.py:agent max-damage --games 400

The first command writes policy.npy, which the second reads. The policy scores each legal action by
a weighted sum of a few facts about it, and the weights are learnt by the natural policy gradient.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pokeladder import BattleEnv, policy_agent

Array = NDArray[Any]

WEIGHTS_FILE = "policy.npy"
ROUNDS, GAMES_A_ROUND = 20, 30
# How much a later gain counts, for each step that it is away.
DISCOUNT = 0.7
# How far one round moves the policy.
STRIDE = 0.5
FACTS = 11
# Places among a Pokémon's numbers, as docs/training.md lists them.
PRESENT, HP, ATTACKS, DEFENCES, SPEED, MOVES = 0, 2, [25, 27], [26, 28], 29, 43


def teams(seen: dict[str, Array]) -> tuple[Array, Array]:
    """Ours and the foe's, with a row for each Pokémon and the active one first."""
    numbers = seen["observation"]
    return numbers[:450].reshape(6, 75), numbers[460:910].reshape(6, 75)


def options(seen: dict[str, Array]) -> tuple[Array, Array]:
    """The legal actions, and a row of facts about each."""
    ours, (foe, *_) = teams(seen)
    moves = ours[:, MOVES:].reshape(6, 4, 8)
    _, power, accuracy, priority, physical, special, effect, _ = moves.transpose(2, 0, 1)
    edge = ours[:, ATTACKS] / (foe[DEFENCES] + 0.1)
    force = np.sqrt(power * accuracy * effect * (physical * edge[:, :1] + special * edge[:, 1:]))
    legal = np.flatnonzero(seen["action_mask"])
    facts = np.zeros((len(legal), FACTS))
    for row, action in zip(facts, legal, strict=True):
        if action <= 6:
            other = ours[action - 1]
            row[:5] = 1, force[action - 1].max(), other[HP], other[SPEED], other[DEFENCES].sum()
        else:
            tera, move = action >= 27, (0, (action - 7) % 20 // 5)
            row[5:9] = force[move], power[move], accuracy[move], priority[move] * (1 - foe[HP])
            row[9:] = tera, tera * ours[0, HP]
    return legal, facts


def lead(seen: dict[str, Array]) -> float:
    """How much more HP the foe has lost than we have, in whole Pokémon."""
    ours, theirs = ((team[:, PRESENT] - team[:, HP]).sum() for team in teams(seen))
    return float(theirs - ours)


def play(env: BattleEnv, weights: Array, random: np.random.Generator) -> tuple[Array, Array, float]:
    """For each step, the gradient of its choice and the gain that followed. Then the result."""
    seen, _ = env.reset(seed=int(random.integers(2**32)))
    gradients, gains = [], []
    while seen["action_mask"].any():
        legal, facts = options(seen)
        scores = facts @ weights
        chances = np.exp(scores - np.logaddexp.reduce(scores))
        pick, before = random.choice(len(legal), p=chances), lead(seen)
        gradients.append(facts[pick] - chances @ facts)
        seen, reward, *_ = env.step(legal[pick])
        # A win alone is too rare a signal, so the HP that is traded counts too.
        gains.append(lead(seen) - before + reward / 2)
    for step in reversed(range(len(gains) - 1)):
        gains[step] += DISCOUNT * gains[step + 1]
    return np.array(gradients), np.array(gains), reward


def train(rounds: int = ROUNDS) -> Array:
    env = BattleEnv("gen9randombattle", opponent="max-damage")
    weights, random = np.zeros(FACTS), np.random.default_rng(0)
    for number in range(1, rounds + 1):
        games = [play(env, weights, random) for _ in range(GAMES_A_ROUND)]
        gradients, gains, results = zip(*games, strict=True)
        x, y = np.concatenate(gradients), np.concatenate(gains)
        # The natural gradient is the least-squares fit of the gains to the gradients.
        direction = np.linalg.solve(x.T @ x + np.eye(FACTS), x.T @ (y - y.mean()))
        weights += STRIDE * direction / (x @ direction).std()
        print(f"Round {number} of {rounds}: won {results.count(1)} of {GAMES_A_ROUND}", flush=True)
    env.close()
    return weights


@cache
def learnt() -> Any:
    return np.load(WEIGHTS_FILE)


def policy(seen: dict[str, Array]) -> int:
    legal, facts = options(seen)
    return int(legal[np.argmax(facts @ learnt())])


agent = policy_agent(policy)

if __name__ == "__main__":
    np.save(WEIGHTS_FILE, train())
    print(f"Saved {WEIGHTS_FILE}.")
