"""What partners in 2v2 may tell each other."""

from dataclasses import dataclass
from typing import Literal, get_args

from pokeladder.battle.showdown.actions import Action, Request

Mode = Literal["free", "one-message", "silent", "solo"]
MODES: tuple[Mode, ...] = get_args(Mode)
DEFAULT_MODE: Mode = "free"
DEFAULT_MESSAGE_CAP = 6
MOST_MESSAGES = 20
LONGEST_MESSAGE = 500


@dataclass(frozen=True, slots=True)
class Message:
    side: str
    turn: int
    # How many times the simulator had been given choices: a turn can hold several rounds.
    round: int
    text: str


@dataclass(frozen=True, slots=True)
class Talk:
    """A seat's view of its team. `messages` are both partners', from the start of the game.

    `partner_choice` is null until the partner has chosen, and always if choices are hidden.
    `partner_request` is set when one answer is to choose for both seats.
    """

    mode: Mode
    partner: str
    round: int
    can_say: bool
    messages: tuple[Message, ...]
    partner_has_chosen: bool
    partner_choice: Action | None
    partner_request: Request | None = None
