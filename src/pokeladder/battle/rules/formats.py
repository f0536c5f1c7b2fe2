"""Which of Showdown's formats can be played."""

from dataclasses import dataclass
from difflib import get_close_matches

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.showdown.dex import to_id
from pokeladder.battle.showdown.simulator import Simulator

OLD_FORMATS = ("gen1randombattle", "gen1ou", "gen2ou", "gen3ou", "gen4ou")
# Those in which the reference bots are calibrated and frozen.
MAIN_FORMATS = (
    *(DEFAULT_FORMAT, "gen9randomdoublesbattle", "gen9championsrandombattle", "gen9ou"),
    *("gen9nationaldex", "gen9championsbssregmb", "gen9championsvgc2026regmb", "gen9vgc2025regi"),
    *OLD_FORMATS,
)


@dataclass(frozen=True, slots=True)
class Format:
    id: str
    name: str
    game_type: str
    generated: bool
    has_preview: bool
    offers_open_sheets: bool
    forces_open_sheets: bool
    shows_exact_hp: bool
    restricts_picks: bool
    largest_team: int
    best_of: int | None

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be played here, if it cannot."""
        if self.game_type not in ("singles", "doubles") and self.id != TWO_AGAINST_TWO:
            played = f"singles, doubles and {TWO_AGAINST_TWO}"
            return f"it is a {self.game_type} format, and only {played} are played"
        if self.shows_exact_hp:
            return "it shows each player the foe's exact HP"
        if self.restricts_picks:
            return "its team preview has rules that Showdown's request does not state"
        if self.generated and self.largest_team > 6:
            return "its teams have more than 6 Pokémon"
        return None


async def playable_formats(simulator: Simulator) -> dict[str, str]:
    """Names by id."""
    found = [await simulator.lookup("format", id) for id in await simulator.call("formats")]
    return {each["id"]: each["name"] for each in found if each and not Format(**each).obstacle}


async def find_format(simulator: Simulator, name: str) -> Format:
    """By Showdown's id or name."""
    found = await simulator.lookup("format", to_id(name))
    if found is None:
        problem = f"Showdown {simulator.engine} has no format called {name!r}"
    elif obstacle := Format(**found).obstacle:
        problem = f"{found['id']} cannot be played: {obstacle}"
    else:
        return Format(**found)
    similar = get_close_matches(to_id(name), await simulator.call("formats"), n=4)
    described = [await simulator.lookup("format", other) for other in similar]
    playable = [other["id"] for other in described if other and not Format(**other).obstacle]
    raise UserError(f"{problem}. Try {', '.join(playable or MAIN_FORMATS)}.")


async def simulator_format(simulator: Simulator, rules: Rules) -> str:
    """The format id, with any custom rules, that the battle is started with."""
    found = await find_format(simulator, rules.format)
    if not rules.open_sheets or found.forces_open_sheets:
        return found.id
    return f"{found.id}@@@{'!Open Team Sheets,' * found.offers_open_sheets}Force Open Team Sheets"
