"""Teams, dice and our own random choices, all derived from secrets so that games can be rerun."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator


@dataclass(frozen=True, slots=True)
class Deal:
    teams: tuple[str, ...]
    seed: str


def derive(secret: str, *purpose: object) -> str:
    """A new 256-bit secret, from which neither `secret` nor its other children can be found."""
    key, message = (s.encode(errors="surrogatepass") for s in (secret, "/".join(map(str, purpose))))
    return hmac.digest(key, message, "sha256").hex()


def draw(secret: str, count: int) -> int:
    """A number below `count`, the same on every version of Python."""
    return int(secret, 16) % count


async def make_deal(
    simulator: Simulator, setup: Setup, teams_secret: str, match_secret: str
) -> Deal:
    teams, left = [], sorted(team.packed for team in setup.pool)
    for side in setup.rules.seats:
        if left:
            index = draw(derive(teams_secret, side), len(left))
            # Two different teams, unless the pool has only one.
            teams.append(left.pop(index) if len(left) > 1 else left[0])
        else:
            seed = _seed(teams_secret, side)
            teams.append(await simulator.call("generate", format=setup.rules.format, seed=seed))
    return Deal(tuple(teams), _seed(match_secret, "dice"))


async def match_deals(
    simulator: Simulator,
    setup: Setup,
    teams_secret: str,
    match_secret: str,
    brought: Sequence[str | None] = (None, None),
) -> tuple[Deal, Deal]:
    """For a match's two games. Sealed ones owe nothing to each other, or to the list of teams.

    Nor do those with own teams: an agent that could foresee its foe's team would choose against it,
    and with the same teams and dice it could play the first game over again.
    """
    rules = setup.rules
    if not rules.sealed and not rules.own_teams:
        deal = await make_deal(simulator, setup, teams_secret, match_secret)
        return deal, deal
    secrets = (derive(match_secret, "sealed", number) for number in (1, 2))
    first, second = [await make_deal(simulator, setup, secret, secret) for secret in secrets]
    if not rules.own_teams:
        return first, second
    if not rules.sealed:
        second = replace(second, teams=first.teams[::-1])
    return with_teams(first, brought), with_teams(second, brought[::-1])


def with_teams(deal: Deal, brought: Sequence[str | None]) -> Deal:
    """`brought` is in seat order. A seat that brings none keeps the team that it was dealt."""
    return replace(
        deal, teams=tuple(own or dealt for own, dealt in zip_longest(brought, deal.teams))
    )


def _seed(secret: str, purpose: str) -> str:
    return f"sodium,{derive(secret, purpose)}"
