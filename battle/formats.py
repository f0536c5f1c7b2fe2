"""Which of Showdown's formats can be played."""

from dataclasses import dataclass

from battle.errors import UserError
from battle.rules import DEFAULT_FORMAT
from battle.simulator import Simulator


@dataclass(frozen=True, slots=True)
class Format:
    id: str
    name: str
    game_type: str
    generated: bool


async def find_format(simulator: Simulator, name: str) -> Format:
    found = await simulator.call("format", format=name)
    if found is None:
        raise UserError(f"Showdown has no format called {name!r}. Try {DEFAULT_FORMAT}.")
    if found["id"] != DEFAULT_FORMAT:
        raise UserError(f"{found['name']} is not supported. Try {DEFAULT_FORMAT}.")
    return Format(**found)
