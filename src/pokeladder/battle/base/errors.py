class UserError(Exception):
    """Something the user can mend. The message names the cause and is shown as it is."""


class SimulatorError(Exception):
    """The simulator died or threw: our failure, never an agent's."""


class Trouble(Exception):
    """This machine's, and no fault of an agent, a match or a file. Work waits for it to pass."""


class Shortage(Trouble):
    """Of open files, memory, local ports or the like."""

    # What the check of an agent had spent when this cut it short.
    cost_usd: float = 0


class BrokenInstall(Trouble):
    """The simulator's files, or the site's scripts, are not all there."""


class MissingEngine(BrokenInstall):
    """A version of Showdown other than our pin is needed, and cannot be had."""

    def __init__(self, engine: str, why: str) -> None:
        super().__init__(engine, why)
        self.engine, self._why = engine, why

    def __str__(self) -> str:
        return self._why
