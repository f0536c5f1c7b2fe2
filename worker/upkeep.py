"""The ladder's chores. Any number of processes may run them, at any time."""

from pokeladder.ladder.results.fitting import refit_stale_ladders
from pokeladder.ladder.scheduling.placement import rate_the_costly_bot
from pokeladder.ladder.scheduling.planning import plan_ladders
from pokeladder.ladder.unrated.exhibitions import end_abandoned
from pokeladder.worker.queue.claims import recover_expired_leases
from pokeladder.worker.queue.waits import count_waits


def upkeep() -> None:
    recover_expired_leases()
    count_waits()
    end_abandoned()
    refit_stale_ladders()
    plan_ladders()
    rate_the_costly_bot()
