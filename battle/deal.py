"""Teams, dice and our own random choices, all derived from secrets so that games can be rerun."""

import hmac
from dataclasses import dataclass

from battle.rules import Rules
from battle.simulator import Simulator

SIDES = ("p1", "p2")


@dataclass(frozen=True, slots=True)
class Deal:
    teams: tuple[str, ...]
    seed: str


def derive(secret: str, *purpose: object) -> str:
    """A new 256-bit secret, from which neither `secret` nor its other children can be found."""
    return hmac.digest(secret.encode(), "/".join(map(str, purpose)).encode(), "sha256").hex()


async def make_deal(
    simulator: Simulator, rules: Rules, teams_secret: str, match_secret: str
) -> Deal:
    teams = [
        await simulator.call("generate", format=rules.format, seed=_seed(teams_secret, side))
        for side in SIDES
    ]
    return Deal(tuple(teams), _seed(match_secret, "dice"))


def _seed(secret: str, purpose: str) -> str:
    return f"sodium,{derive(secret, purpose)}"
