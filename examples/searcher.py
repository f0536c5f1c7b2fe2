"""An agent that tries its actions out: `pokeladder play examples/searcher.py:decide minimax`."""

import random
from typing import Any

from pokeladder import Rollouts

# Doubles and team preview have hundreds of actions.
MOST_TRIED = 16


def decide(request: dict[str, Any]) -> dict[str, Any]:
    actions = [action["id"] for action in request["actions"]]
    tried = random.sample(actions, min(len(actions), MOST_TRIED))
    rollouts = Rollouts(request, seed=request["decision_id"])
    best = max((rollouts.play(action, count=8) for action in tried), key=lambda seen: seen.value)
    return {
        "action": best.action,
        "thought": f"Of 8 it won {best.wins} and lost {best.losses}. Value: {best.value:.2f}.",
        "usage": {"cost_usd": 0},
    }
