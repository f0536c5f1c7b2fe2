"""Keeps a competition's logs and teams from everyone until it ends, if its organiser says so."""

from django.core.exceptions import PermissionDenied

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import Ladder, competition_on


class HeldBack(UserError, PermissionDenied):
    pass


def is_held_back(ladder: Ladder) -> bool:
    competition = competition_on(ladder)
    return competition is not None and competition.is_holding_back


def require_shown(ladder: Ladder) -> None:
    """Whatever gives out a log, a replay or a team calls this first."""
    if is_held_back(ladder):
        raise HeldBack(f"The logs and teams of {ladder} are held back until the competition ends.")
