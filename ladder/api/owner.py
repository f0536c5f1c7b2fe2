"""The routes with which an owner enters an agent and runs it. Each takes a bearer token."""

from datetime import datetime
from typing import Annotated, Any, Literal, cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja import Router, Schema, Status
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict, Field

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.own_teams import LONGEST_TEAMS_BYTES
from pokeladder.battle.rules.rules import DEFAULT_FORMAT
from pokeladder.battle.rules.talk import Mode
from pokeladder.battle.rules.teams import all_notes
from pokeladder.bots.models.spec import ModelSpec, parse_spec
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.checkup import Finding
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE, MOST_GAMES_AT_ONCE
from pokeladder.ladder.accounts.rate_limits import client_of, count_a_guess, refund_a_guess
from pokeladder.ladder.accounts.tokens import owner_of
from pokeladder.ladder.agents import closing, inbound, registration, signing
from pokeladder.ladder.agents.backends import check_address, choose_key, remove_keys
from pokeladder.ladder.agents.pausing import NO_REASON, control
from pokeladder.ladder.agents.proof import required_proof, shown_proof
from pokeladder.ladder.agents.rosters import GivenTeams
from pokeladder.ladder.config.limits import MOST_DOLLARS, MOST_GAMES
from pokeladder.ladder.forms.account import PasswordForm
from pokeladder.ladder.forms.teams import pasted, read_teams, with_headings
from pokeladder.ladder.models import Agent, Entrant, Ladder
from pokeladder.ladder.scheduling.budget import spent


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return owner_of(token)


router = Router(auth=Bearer())

LIMITS = ("games_at_once", "dollar_cap", "game_cap")
Paste = Annotated[str, Field(max_length=LONGEST_TEAMS_BYTES)]
Slugs = Annotated[list[str], Field(min_length=1, max_length=100)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    description: str = Field("", description="One line, for its public page.")
    link: str = Field("", description="To its code or its paper.")
    teams: Annotated[dict[str, Paste], Field(max_length=100)] = Field(
        {}, description="By the slug of a ladder with own teams, a paste. Empty takes them away."
    )
    url: str = ""
    model: str = ""
    api_key: str = ""
    games_at_once: Annotated[int, Field(ge=1, le=MOST_GAMES_AT_ONCE)] = DEFAULT_GAMES_AT_ONCE
    dollar_cap: Annotated[float, Field(ge=0, le=MOST_DOLLARS)] | None = None
    game_cap: Annotated[int, Field(ge=0, le=MOST_GAMES)] | None = None

    def spec(self) -> ModelSpec:
        spec = parse_spec({"model": self.model, **(self.model_extra or {})})
        check_address(spec)
        return spec

    def judged_teams(self) -> GivenTeams:
        pastes = zip(_ladders(list(self.teams)), self.teams.values(), strict=True)
        return {
            ladder: read_teams(ladder, pasted(with_headings(paste))) for ladder, paste in pastes
        }

    def about(self) -> dict[str, str]:
        return {
            "description": registration.clean_description(self.description),
            "link": registration.clean_link(self.link),
        }


class NewAgent(_Settings):
    """Has one of `url`, `inbound` and `model`. Beside `model` goes any other model setting."""

    name: str
    inbound: bool = Field(False, description="It connects to us, and `games_at_once` starts at 1.")
    ladders: Slugs = [DEFAULT_FORMAT]
    talk: Mode | None = Field(None, description="On a 2v2 ladder. Default: free.")
    partner: str = Field("", description="There, the name of another of your agents, or of a bot.")


class AgentChanges(_Settings):
    """What is left out stays as it is, except that `model` replaces every model setting."""

    name: str = ""
    ladders: Slugs = Field([DEFAULT_FORMAT], description="All of them, with those that it is on.")
    open_to_visitors: bool = False


class Confirmation(Schema):
    password: str


class OwnEntrant(Schema):
    id: int
    ladder: str
    version: str | None
    paused: bool
    paused_by: Literal["operator", "owner", "site"] | None
    pause_reason: str | None
    retired: bool
    superseded: bool
    last_fault: str | None


class OwnTeam(Schema):
    ladder: str
    name: str
    packed: str


class OwnAgent(Schema):
    id: int
    name: str
    description: str | None
    link: str | None
    ladders: list[str]
    status: str
    problem: str | None
    findings: list[Finding]
    version: str | None
    entrants: list[int]
    entrant_states: list[OwnEntrant]
    teams: list[OwnTeam]
    team_notes: list[str] = Field(
        default=[], description="What was dropped from the teams just given."
    )
    spent_usd: float
    url: str | None
    inbound: bool
    connected: bool | None
    connect_url: str | None = Field(None, description="Given on registering and rotating alone.")
    signing_secret: str | None
    old_secret_until: datetime | None
    proof: str | None
    settings: ModelSpec | None
    has_key: bool
    games_at_once: int
    dollar_cap: float | None
    game_cap: int | None
    open_to_visitors: bool


class OwnAgents(Schema):
    items: list[OwnAgent]
    proof: str | None


@router.get("/agents", response=OwnAgents)
def own_agents(request: HttpRequest) -> OwnAgents:
    """Your agents, and on a public site the proof token that a new endpoint has to return."""
    agents = Agent.objects.owned_by(_owner(request).pk).order_by("pk")
    return OwnAgents(items=list(map(_described, agents)), proof=shown_proof(_owner(request)))


@router.post("/agents", response={201: OwnAgent})
def new_agent(request: HttpRequest, wanted: NewAgent) -> Status[OwnAgent]:
    """Registers an agent. An endpoint or a model is `checking` until a worker has tried it."""
    if bool(wanted.url) + bool(wanted.model) + wanted.inbound != 1:
        raise UserError("Give either url, for an endpoint, or model, or inbound.")
    chosen, model = _ladders(wanted.ladders), None
    if wanted.url:
        Guard.from_environment().check_url(wanted.url)
    elif wanted.model:
        spec = wanted.spec()
        model = spec, choose_key(None, spec, wanted.api_key)
    fields = {name: getattr(wanted, name) for name in ("url", *LIMITS)}
    fields |= {"talk": wanted.talk or "", "partner": wanted.partner} | wanted.about()
    if wanted.inbound:
        fields["is_inbound"] = True
        if "games_at_once" not in wanted.model_fields_set:
            fields["games_at_once"] = inbound.GAMES_AT_ONCE
    fields["teams"] = wanted.judged_teams()
    agent = registration.register(wanted.name, chosen, owner=_owner(request), model=model, **fields)
    described = _with_its_connect_url(request, agent) if wanted.inbound else _described(agent)
    return Status(201, _with_notes(described, fields["teams"]))


@router.get("/agents/{int:id}", response=OwnAgent, url_name="own_agent")
def own_agent(request: HttpRequest, id: int) -> OwnAgent:
    return _described(_owned(request, id))


@router.patch("/agents/{int:id}", response=OwnAgent, url_name="own_agent")
def change_agent(request: HttpRequest, id: int, wanted: AgentChanges) -> OwnAgent:
    """Changes the fields given. A new URL, model, key or ladder is checked before it plays."""
    agent, given = _owned(request, id), wanted.model_fields_set
    allowed = {*LIMITS, "open_to_visitors", "name", "description", "link", "ladders", "teams"}
    allowed |= {"model", "api_key"} if agent.backend else {"url"} if agent.url else set()
    if agent.backend and "model" in given:
        allowed |= set(wanted.model_extra or ())
    if refused := sorted(given - allowed):
        advice = " Give a model's settings together with model." if agent.backend else ""
        raise UserError(f"{refused[0][:30]!r} cannot be changed on this agent.{advice}")
    if "url" in given:
        Guard.from_environment().check_url(wanted.url)
    model = None
    if agent.backend and given & {"model", "api_key"}:
        spec = wanted.spec() if "model" in given else agent.backend.spec
        model = spec, choose_key(agent, spec, wanted.api_key)
    plain = {"name", "url", "open_to_visitors", *LIMITS}
    fields = {name: getattr(wanted, name) for name in given & plain}
    fields |= {name: text for name, text in wanted.about().items() if name in given}
    ladders = _ladders(wanted.ladders) if "ladders" in given else None
    teams = wanted.judged_teams()
    registration.change(agent, fields, ladders=ladders, model=model, teams=teams)
    return _with_notes(own_agent(request, id), teams)


@router.delete("/agents/{int:id}", response={204: None}, url_name="own_agent")
def delete_agent(request: HttpRequest, id: int) -> Status[None]:
    """It forfeits the matches that it has begun. Its finished games stay."""
    closing.delete_agent(_owned(request, id))
    return Status(204, None)


@router.delete("/agents/{int:id}/key", response=OwnAgent)
def remove_key(request: HttpRequest, id: int) -> OwnAgent:
    """Erases a model's keys. Its begun matches wait 24 hours for another."""
    remove_keys(_owned(request, id))
    return own_agent(request, id)


@router.delete("/account", response={204: None})
def delete_account(request: HttpRequest, confirmation: Confirmation) -> Status[None]:
    """Deletes the account, its tokens and its agents. Their finished games stay."""
    owner = _owner(request)
    count_a_guess(client_of(request), owner.get_username())
    if not PasswordForm(owner, confirmation.model_dump()).is_valid():
        raise UserError("That is not your password.")
    refund_a_guess(client_of(request), owner.get_username())
    owner.delete()
    return Status(204, None)


@router.post("/agents/{int:id}/check", response=OwnAgent)
def check_agent(request: HttpRequest, id: int) -> OwnAgent:
    """Has it checked again. It begins no match until it has passed."""
    registration.change(_owned(request, id), {}, check=True)
    return own_agent(request, id)


@router.post("/agents/{int:id}/secret", response=OwnAgent)
def rotate_secret(request: HttpRequest, id: int) -> OwnAgent:
    """Makes a new signing secret. The old one signs too, up to `old_secret_until`.

    An inbound agent gets a new `connect_url`, and its old one ends at once.
    """
    if (agent := _owned(request, id)).is_inbound:
        return _with_its_connect_url(request, agent, rotate=True)
    signing.rotate_secret(agent)
    return own_agent(request, id)


@router.delete("/agents/{int:id}/old-secret", response=OwnAgent)
def end_old_secret(request: HttpRequest, id: int) -> OwnAgent:
    """Stops signing with the old secret now."""
    signing.end_old_secret(_owned(request, id))
    return own_agent(request, id)


@router.post("/entrants/{int:id}/{action}", response=OwnAgent)
def control_entrant(
    request: HttpRequest, id: int, action: Literal["pause", "resume", "retire"], reason: str = ""
) -> OwnAgent:
    """Begun matches are played out. Only the operator can undo `retire`. `reason` is a pause's."""
    entrant = Entrant.objects.filter(pk=id, agent__owner=_owner(request), agent__closed="").first()
    if entrant is None:
        raise HttpError(404, "You have no entrant with this id.")
    control(entrant, action, reason)
    return _described(entrant.agent)


def _owner(request: Any) -> User:
    return cast(User, request.auth)


def _owned(request: HttpRequest, id: int) -> Agent:
    agent = Agent.objects.owned_by(_owner(request).pk).filter(pk=id).first()
    if agent is None:
        raise HttpError(404, "You have no agent with this id.")
    return agent


def _ladders(slugs: list[str]) -> list[Ladder]:
    ladders = {ladder.slug: ladder for ladder in Ladder.objects.only("slug", "format", "own_teams")}
    if unknown := [slug for slug in slugs if slug not in ladders]:
        raise UserError(f"There is no ladder called {unknown[0][:50]!r}.")
    return [ladders[slug] for slug in slugs]


def _with_its_connect_url(request: HttpRequest, agent: Agent, rotate: bool = False) -> OwnAgent:
    return _described(
        agent, inbound.issue_url(agent, request.build_absolute_uri("/"), rotate=rotate)
    )


def _with_notes(described: OwnAgent, teams: GivenTeams) -> OwnAgent:
    described.team_notes = [note for verdicts in teams.values() for note in all_notes(verdicts)]
    return described


def _described(agent: Agent, connect_url: str | None = None) -> OwnAgent:
    entrants = agent.entrants.select_related("ladder").defer("ladder__teams").order_by("pk")
    return OwnAgent(
        id=agent.pk,
        name=agent.name,
        description=agent.description or None,
        link=agent.link or None,
        ladders=list(agent.ladders.values_list("slug", flat=True)),
        status=agent.status,
        problem=agent.problem or None,
        findings=agent.findings,
        version=agent.version or None,
        entrants=[entrant.pk for entrant in entrants],
        entrant_states=list(map(_state, entrants)),
        teams=[
            OwnTeam(ladder=slug, **team)
            for slug, teams in agent.rosters.filter(is_current=True).values_list(
                "ladder__slug", "teams"
            )
            for team in teams
        ],
        spent_usd=spent(agent),
        url=agent.url or None,
        inbound=agent.is_inbound,
        connected=agent.presences.exists() if agent.is_inbound else None,
        connect_url=connect_url,
        signing_secret=agent.signing_secret if agent.url else None,
        old_secret_until=agent.old_secret_until if agent.is_rotating else None,
        proof=required_proof(agent) if agent.url else None,
        settings=agent.backend.spec if agent.backend else None,
        has_key=bool(agent.backend and agent.backend.sealed_key),
        games_at_once=agent.games_at_once,
        dollar_cap=agent.dollar_cap,
        game_cap=agent.game_cap,
        open_to_visitors=agent.open_to_visitors,
    )


def _state(entrant: Entrant) -> OwnEntrant:
    reason = entrant.operator_pause or entrant.pause_reason
    return OwnEntrant(
        id=entrant.pk,
        ladder=entrant.ladder.slug,
        version=entrant.version or None,
        paused=bool(entrant.paused_by),
        paused_by=entrant.paused_by,
        pause_reason=None if reason in ("", NO_REASON) else reason,
        retired=entrant.retired,
        superseded=entrant.superseded,
        last_fault=entrant.last_fault or None,
    )
