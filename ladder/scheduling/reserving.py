"""Sets money aside for a model's calls before they are made, so that a dollar cap is never passed.

It is done before a decision's clock starts, and given back once the decision has been billed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest

from pokeladder.bots.models.holds import Hold, worst_cost
from pokeladder.ladder.models import Agent, Backend
from pokeladder.ladder.scheduling.budget import CALLS_SET_ASIDE, dollars_left

NO_KEY = "Its key has been removed. Enter one for it to play."
CLOSED = "It has been deleted, or its account is disabled."


@dataclass(slots=True)
class Reservation:
    agent_id: int
    # The models that may be called, as they were when their keys were read.
    backends: Sequence[Backend]
    hold: Hold = field(default_factory=Hold)
    _dollars: float = 0
    _stored: list[Backend] = field(default_factory=list)

    def take(self) -> None:
        """As much as a decision may need, or whatever the cap has left."""
        keyed = {backend.pk for backend in self.backends if backend.sealed_key}
        stored = Backend.objects.filter(pk__in=[backend.pk for backend in self.backends])
        self._stored, wanted = list(stored), 0.0
        for backend in self._stored:
            spec = backend.spec
            self.hold.dearest[spec.version] = backend.dearest_call_usd
            wanted += CALLS_SET_ASIDE[spec.harness] * (backend.worst_call_usd or worst_cost(spec))
            if backend.pk in keyed and not backend.sealed_key:
                self.hold.refusal = NO_KEY
        agents = Agent.objects.filter(pk=self.agent_id)
        cap, closed = agents.values_list("dollar_cap", "closed").get()
        if closed:
            self.hold.refusal = CLOSED
        if cap is not None:
            with transaction.atomic():
                dollars = min(
                    wanted, max(dollars_left(agents.select_for_update(no_key=True).get()), 0)
                )
                agents.update(reserved_usd=F("reserved_usd") + dollars)
            self.hold.left = self._dollars = dollars

    def give_back(self) -> None:
        """Less what a call that was cut off may have cost."""
        if dollars := max(self._dollars - self.hold.unsettled, 0):
            agents = Agent.objects.filter(pk=self.agent_id)
            agents.update(reserved_usd=Greatest(F("reserved_usd") - dollars, 0.0))
        for backend in self._stored:
            record_calls(backend, self.hold)


def record_calls(backend: Backend, hold: Hold) -> None:
    version = backend.spec.version
    dearest = hold.dearest[version]
    worst = max(hold.worst[version], dearest)
    if dearest > backend.dearest_call_usd or worst > backend.worst_call_usd:
        Backend.objects.filter(pk=backend.pk).update(
            dearest_call_usd=Greatest("dearest_call_usd", dearest),
            worst_call_usd=Greatest("worst_call_usd", worst),
        )
