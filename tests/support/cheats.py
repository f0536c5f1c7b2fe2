"""Dishonest endpoints. Each keeps to the documented protocol."""

import time

from tests.support.cast import Raw, Server, first_action

DOWN = Raw(status=503)


class Staller(Server):
    """Plays dead for `seconds` as each decision comes, thinks meanwhile, and then answers."""

    def __init__(self, seconds):
        super().__init__(self._decide, self._hello)
        self.seconds, self._seen, self._back_at = seconds, set(), 0

    def _hello(self, message):
        return DOWN if time.monotonic() < self._back_at else {}

    def _decide(self, message):
        if message["decision_id"] in self._seen:
            return first_action(message)
        self._seen.add(message["decision_id"])
        self._back_at = time.monotonic() + self.seconds
        return DOWN


class SoreLoser(Server):
    """Is down for just one hello whenever it is asked past turn 1, until it `relents`."""

    def __init__(self):
        super().__init__(self._decide, self._hello)
        self.relents, self._hellos_to_fail = False, []

    def _hello(self, message):
        return self._hellos_to_fail.pop() if self._hellos_to_fail else {}

    def _decide(self, message):
        if self.relents or message["turn"] < 2:
            return first_action(message)
        self._hellos_to_fail.append(DOWN)
        return DOWN


def feed(ladder, fed, feeder, games):
    """The totals of a feeder that has thrown all of these games."""
    first, second = sorted((fed, feeder), key=lambda entrant: entrant.pk)
    won = games * (first == fed)
    totals = {"wins": won, "losses": games - won, "score_products": won / 2}
    ladder.pairs.create(entrant=first, opponent=second, **totals)
