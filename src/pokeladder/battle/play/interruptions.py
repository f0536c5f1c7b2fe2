"""A decision that its agent broke off: a laptop asleep, or a way to think off the clock."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault
from pokeladder.battle.play.asking import Decision, Outcome, on_autopilot
from pokeladder.battle.view.observation import Observation

# For each side, in each game.
EXCUSED_DECISIONS = 2


def unless_excused(
    observation: Observation,
    seconds_away: float,
    earlier: Iterable[Decision],
    bank_seconds: float | None,
    usage: Usage | None,
) -> Outcome | None:
    """The autopilot's, if it may not be asked again. `earlier` are its side's decisions so far."""
    excused = [d.excused_ms / 1000 for d in earlier if d.excused_ms is not None]
    if len(excused) >= EXCUSED_DECISIONS:
        why = f"a game excuses only {EXCUSED_DECISIONS} such decisions"
    elif bank_seconds and sum(excused) + seconds_away > bank_seconds:
        why = f"a game excuses only {bank_seconds:g} s of that, the size of its time bank"
    else:
        return None
    fault = AgentFault("timeout", f"It was out of reach in the middle of a decision, and {why}.")
    # It costs what a missed deadline does, but one absence must not empty the bank.
    half_the_bank = inf if observation.bank_ms is None else observation.bank_ms / 2
    charged = min(seconds_away, min(observation.deadline_ms, half_the_bank) / 1000)
    return with_time_away(on_autopilot(observation, fault, charged, usage), seconds_away - charged)


def with_time_away(outcome: Outcome, seconds: float) -> Outcome:
    excused = round(1000 * seconds, 2)
    latency = round(outcome.decision.latency_ms + excused, 2)
    return replace(
        outcome, decision=replace(outcome.decision, latency_ms=latency, excused_ms=excused)
    )
