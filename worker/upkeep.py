"""The ladder's chores. Any number of processes may run them, at any time."""

from pokeladder.ladder.agents.presence import forget_dead_gateways
from pokeladder.ladder.competitions.upkeep import run_competitions
from pokeladder.ladder.results.fitting import refit_stale_ladders
from pokeladder.ladder.scheduling.placement import rate_the_costly_bots
from pokeladder.ladder.scheduling.planning import plan_ladders
from pokeladder.ladder.unrated.exhibitions import end_abandoned
from pokeladder.worker.queue.claims import recover_expired_leases
from pokeladder.worker.queue.pauses import stop_the_clocks
from pokeladder.worker.queue.waits import count_waits


def recover() -> None:
    """Puts back in the queue what a dead worker, an absent agent or a visitor has left."""
    is_in_trouble = stop_the_clocks()
    recover_expired_leases()
    forget_dead_gateways()
    # Time in trouble is then time that we were down, which it must know before waits are counted.
    if not is_in_trouble:
        run_competitions()
    count_waits()
    end_abandoned()


def plan() -> None:
    plan_ladders()
    rate_the_costly_bots()


CHORES = {"recover": recover, "refit": refit_stale_ladders, "plan": plan}


def upkeep() -> None:
    for chore in CHORES.values():
        chore()
