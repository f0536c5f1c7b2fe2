"""Policies for BattleEnv."""

from zlib import crc32

import numpy as np


class Recorder:
    """Chooses by a checksum of all that it is shown, and keeps each step."""

    def __init__(self):
        self.steps = []

    def __call__(self, seen):
        assert seen.keys() == {"observation", "action_mask"}
        shown = seen["observation"].tobytes(), seen["action_mask"].tobytes()
        legal = np.flatnonzero(seen["action_mask"])
        self.steps.append((*shown, legal[crc32(shown[0]) % len(legal)]))
        return self.steps[-1][-1]


def play_out(env, policy, seed=0):
    """Returns the reward."""
    seen, _ = env.reset(seed=seed)
    while seen["action_mask"].any():
        seen, reward, *_ = env.step(policy(seen))
    return reward
