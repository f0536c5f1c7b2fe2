"""What a ladder's public pages tell of its entrants, beyond what its bundle holds."""

import json
import re
from typing import TypeVar

from django.contrib.auth.models import User
from django.db.models import Model, Q

from pokeladder.battle.base.usage import without_folders
from pokeladder.ladder.models import Agent, Backend, FormerName, Ladder, RatingPoint
from pokeladder.ladder.scheduling.progress import progress

Row = TypeVar("Row", bound=Model)

# No other column leaves the ladder's database, so no page can show one.
AGENT = ("name", "name_key", "owner_id", "description", "link", "bot", "is_reference", "talk")
BACKEND = ("agent_id", "version", "metered")
ENTRANT = ("agent_id", "version", "backend_id", "partner_backend_id", "superseded", "retired")
POINT = ("entrant_id", "anchor_id", "at", "games", "rating", "low", "high")
# In a log. A quote within a string is escaped, so no agent's words can look like this.
MODEL = re.compile(rb'(?<=[{,]"model":)"(?:[^"\\]|\\.)*"')


def public_rows(ladder: Ladder) -> list[Model]:
    """Copies, for a database in which this is the only ladder."""
    entrants = list(ladder.entrants.all())
    seated = Q(entrants__ladder=ladder) | Q(teams__entrants__ladder=ladder)
    agents = Agent.objects.filter(pk__in=Agent.objects.filter(seated).values("pk"))
    owners = User.objects.filter(pk__in=agents.values("owner"))
    return [
        *(User(pk=user.pk, username=_without_an_address(user)) for user in owners),
        # A proof token marks an agent whose account has been deleted.
        *(_copy(a, *AGENT, "partner_id", proof="-" * bool(a.proof)) for a in agents),
        *(
            _copy(name, "agent_id", "name", "name_key")
            for name in FormerName.objects.filter(agent__in=agents)
        ),
        *map(_public_backend, Backend.objects.filter(agent__in=agents)),
        *(_copy(entrant, *ENTRANT, ladder_id=1) for entrant in entrants),
        *(_copy(point, *POINT) for point in RatingPoint.objects.filter(entrant__ladder=ladder)),
    ]


def held_matches(ladder: Ladder) -> list[tuple[str, int]]:
    """By entrant. An owner who is losing could hold its matches back from a snapshot."""
    return [(str(one.entrant), one.held) for one in progress(ladder).values() if one.held]


def without_models_folders(logs: bytes) -> bytes:
    """A site on its owner's machine shows them, and was never meant for strangers."""

    def shortened(found: re.Match[bytes]) -> bytes:
        short = without_folders(model := json.loads(found[0]))
        return found[0] if short == model else json.dumps(short).encode()

    return MODEL.sub(shortened, logs)


def _public_backend(backend: Backend) -> Backend:
    model = backend.settings["model"]
    settings = backend.settings | {"model": without_folders(model) or "model"}
    return _copy(backend, *BACKEND, settings=settings)


def _copy(row: Row, *columns: str, **others: object) -> Row:
    return type(row)(pk=row.pk, **{name: getattr(row, name) for name in columns}, **others)


def _without_an_address(user: User) -> str:
    return f"account {user.pk}" if "@" in user.username else user.username
