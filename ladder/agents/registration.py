"""Enters an agent and changes it: for an owner within quotas and rates, for the operator freely."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import IntegrityError
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.bots.remote.address_guard import LONGEST_URL
from pokeladder.ladder.accounts.quotas import within_quotas
from pokeladder.ladder.accounts.rate_limits import spend
from pokeladder.ladder.agents.backends import check_cap, holds_key, set_backend
from pokeladder.ladder.agents.entering import admit, require_a_cap
from pokeladder.ladder.agents.lifecycle import record_new_teams, request_check
from pokeladder.ladder.agents.partners import check_team, find_partner
from pokeladder.ladder.agents.pausing import clean_line
from pokeladder.ladder.agents.proof import keep_proof_out_of, proof_token
from pokeladder.ladder.agents.rosters import GivenTeams, current_rosters, set_teams
from pokeladder.ladder.models import LONGEST_NAME, Agent, FormerName, Ladder

# A model's settings, and the key for their base URL.
KeyedModel = tuple[ModelSpec, str]
# `draw` is a result in results tables; the rest are kept for built-in agents.
RESERVED_NAMES = frozenset({"draw", *REFERENCE_BOTS})
# Begins with a letter or a digit, so that no spreadsheet takes it for a formula.
NAME = re.compile(r"[^\W_][\w .+()-]*")


def clean_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", typed).split())
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise UserError(
            f"A name is up to {LONGEST_NAME} letters, digits, spaces and _ . + - ( ), "
            "and begins with a letter or a digit."
        )
    # An agent that had its name before it was reserved keeps it.
    holder = Agent.objects.filter(name_key=name.casefold(), is_reference=False)
    if name.casefold() in RESERVED_NAMES and not holder.exists():
        raise UserError(f"The name {name!r} is reserved. Choose another.")
    return name


def clean_description(typed: str) -> str:
    return clean_line(typed, "A description")


def clean_link(typed: str) -> str:
    link = typed.strip()
    with suppress(ValidationError):
        if link:
            URLValidator(["http", "https"])(link)
        if len(link) <= LONGEST_URL and link.isprintable():
            return link
    raise UserError(f"A link is an http or https URL of up to {LONGEST_URL} characters.")


def register(
    name: str,
    ladders: Iterable[Ladder],
    *,
    owner: User | None = None,
    model: KeyedModel | None = None,
    partner: str = "",
    teams: GivenTeams | None = None,
    **fields: Any,
) -> Agent:
    """It becomes an entrant once it has passed a check, which a worker will make."""
    agent = Agent(name=clean_name(name), owner=owner, contact_at=timezone.now(), **fields)
    agent.proof = proof_token(owner) if owner else ""
    with within_quotas(owner):
        if owner:
            spend("registrations", str(owner.pk))
        agent.partner = find_partner(partner, agent.owner_id)
        _save_with_its_name(agent)
        admit(agent, ladders := list(ladders), owner)
        _complete(agent, ladders, model)
        set_teams(agent, teams or {})
        if agent.is_inbound:
            request_check(agent)
            agent.refresh_from_db()
    return agent


def already_registered(
    owner: User,
    ladders: Iterable[Ladder],
    model: KeyedModel | None,
    partner: str = "",
    teams: GivenTeams | None = None,
    **fields: Any,
) -> Agent | None:
    """The agent that this very request has made before, as with a double click."""
    same = Agent.objects.owned_by(owner.pk).filter(
        partner=find_partner(partner, owner.pk), **fields
    )
    if (agent := same.first()) is None or set(agent.ladders.all()) != set(ladders):
        return None
    given = {on.pk: sorted(v.packed for v in each) for on, each in (teams or {}).items()}
    if given != {ladder: roster.packed for ladder, roster in current_rosters(agent).items()}:
        return None
    backend = agent.backend
    is_same = not model or (backend and backend.spec == model[0] and holds_key(backend, model[1]))
    return agent if is_same else None


def change(
    registered: Agent,
    fields: Mapping[str, Any],
    *,
    ladders: Iterable[Ladder] | None = None,
    model: KeyedModel | None = None,
    teams: GivenTeams | None = None,
    check: bool = False,
    by_operator: bool = False,
) -> Agent:
    """`ladders` replaces its own. A new URL, model, key or ladder is checked, asked or not."""
    owner = None if by_operator else registered.owner
    with within_quotas(owner):
        agent = Agent.objects.select_for_update(no_key=True).get(pk=registered.pk)
        if agent.closed == Agent.Closed.DELETED:
            raise UserError(f"{agent} has been deleted.")
        checked, cap, entered = agent.address, agent.dollar_cap, set(agent.ladders.all())
        wanted = entered if ladders is None else set(ladders)
        _rename(agent, fields.get("name", agent.name), owner)
        others = {name: value for name, value in fields.items() if name != "name"}
        vars(agent).update(others)
        agent.save(update_fields=list(others))
        _leave(agent, entered - wanted)
        admit(agent, wanted - entered, owner)
        _complete(agent, wanted, model)
        has_new_teams = set_teams(agent, teams or {})
        # Its cap, or a ladder that it has left, may be why it failed.
        may_pass_now = wanted != entered or (agent.backend and agent.dollar_cap != cap)
        check |= bool(may_pass_now) and agent.status == Agent.Status.FAILED_CHECK
        check = check or agent.address != checked or bool(wanted - entered)
        if owner and (check or has_new_teams):
            spend("checks", str(owner.pk))
        if agent.address != checked:
            # A competition goes by when a check was asked for, and this is another one.
            Agent.objects.filter(pk=agent.pk).update(status_since=timezone.now())
        if check:
            request_check(agent)
        elif has_new_teams:
            record_new_teams(agent.pk)
    return agent


def _rename(agent: Agent, typed: str, owner: User | None) -> None:
    if typed == agent.name or (name := clean_name(typed)) == agent.name:
        return
    if agent.entrants.exists():
        if owner:
            # Each takes a name from everybody else.
            spend("registrations", str(owner.pk))
        FormerName.objects.create(agent=agent, name=agent.name, name_key=agent.name_key)
    agent.former_names.filter(name=name).delete()
    agent.name = name
    _save_with_its_name(agent)


def _save_with_its_name(agent: Agent) -> None:
    agent.name_key = agent.name.casefold()
    try:
        agent.save()
    except IntegrityError:
        raise UserError(f"An agent called {agent.name!r} is already registered.") from None
    # Afterwards, since saving waits for any rename that is giving this name up.
    if FormerName.objects.filter(name_key=agent.name_key).exclude(agent=agent).exists():
        raise UserError(f"Another agent has played as {agent.name!r}. Choose another name.")


def _leave(agent: Agent, ladders: set[Ladder]) -> None:
    if entrant := agent.entrants.filter(ladder__in=ladders).first():
        raise UserError(f"{agent} is on the board of {entrant.ladder}. Retire it there instead.")
    agent.ladders.remove(*ladders)
    agent.rosters.filter(ladder__in=ladders).delete()


def _complete(agent: Agent, ladders: Iterable[Ladder], model: KeyedModel | None) -> None:
    """Adds these, and refuses an agent whose parts do not go together."""
    agent.ladders.add(*ladders)
    keep_proof_out_of(agent.url, agent.proof)
    if model:
        set_backend(agent, *model)
    if agent.backend:
        check_cap(agent.backend.spec, agent.dollar_cap)
    if not agent.bot:
        left = agent.entrants.filter(retired=True, superseded=False).values("ladder")
        playing = agent.ladders.exclude(pk__in=left)
        require_a_cap(playing, agent.game_cap, agent.dollar_cap, is_model=bool(agent.backend))
    if agent.is_inbound and agent.open_to_visitors:
        raise UserError("Visitors cannot play an agent that connects to us.")
    check_team(agent, agent.ladders.all())
