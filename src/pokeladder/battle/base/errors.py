class UserError(Exception):
    """Something the user can mend. The message names the cause and is shown as it is."""


class SimulatorError(Exception):
    """The simulator died or threw: our failure, never an agent's."""
