"""The ladder's chores. Any number of processes may run them, at any time."""

from ladder.exhibitions import end_abandoned
from ladder.fitting import refit_stale_ladders
from ladder.planning import plan_ladders
from ladder.schedule import rate_the_costly_bot
from worker.claims import recover_expired_leases
from worker.waits import count_waits


def upkeep() -> None:
    recover_expired_leases()
    count_waits()
    end_abandoned()
    refit_stale_ladders()
    plan_ladders()
    rate_the_costly_bot()
