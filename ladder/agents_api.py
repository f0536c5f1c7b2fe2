"""The routes with which an owner enters an agent and follows it. Each takes a bearer token."""

from typing import Annotated, Any, cast

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from ninja import Router, Schema, Status
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict, Field

from battle.errors import UserError
from battle.rules import DEFAULT_FORMAT
from bots.checkup import Finding
from bots.guard import Guard
from bots.models.spec import ModelSpec, parse_spec
from bots.protocol import DEFAULT_GAMES_AT_ONCE, MOST_GAMES_AT_ONCE
from ladder.agents import register
from ladder.budget import spent
from ladder.limits import MOST_DOLLARS, MOST_GAMES
from ladder.model_agents import check_address, check_cap, choose_key, set_backend
from ladder.models import Agent, Ladder
from ladder.tokens import owner_of


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return owner_of(token)


router = Router(auth=Bearer())


class NewAgent(BaseModel):
    """An endpoint has a `url`. A model has a `model`, and beside it any other model setting."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    name: str
    ladders: Annotated[list[str], Field(min_length=1, max_length=100)] = [DEFAULT_FORMAT]
    url: str = ""
    model: str = ""
    api_key: str = ""
    games_at_once: Annotated[int, Field(ge=1, le=MOST_GAMES_AT_ONCE)] = DEFAULT_GAMES_AT_ONCE
    dollar_cap: Annotated[float, Field(ge=0, le=MOST_DOLLARS)] | None = None
    game_cap: Annotated[int, Field(ge=0, le=MOST_GAMES)] | None = None


class OwnAgent(Schema):
    id: int
    name: str
    status: str
    problem: str | None
    findings: list[Finding]
    version: str | None
    entrants: list[int]
    spent_usd: float
    url: str | None
    signing_secret: str | None
    settings: ModelSpec | None


@router.post("/agents", response={201: OwnAgent})
def new_agent(request: HttpRequest, wanted: NewAgent) -> Status[OwnAgent]:
    """Registers an endpoint or a model. It is `checking` until a worker has tried it."""
    try:
        return Status(201, _described(_register(_owner(request), wanted)))
    except UserError as error:
        raise HttpError(422, str(error)) from None


@router.get("/agents/{int:id}", response=OwnAgent, url_name="own_agent")
def own_agent(request: HttpRequest, id: int) -> OwnAgent:
    agent = Agent.objects.filter(pk=id, owner=_owner(request)).first()
    if agent is None:
        raise HttpError(404, "You have no agent with this id.")
    return _described(agent)


def _owner(request: Any) -> User:
    return cast(User, request.auth)


@transaction.atomic
def _register(owner: User, wanted: NewAgent) -> Agent:
    if bool(wanted.url) == bool(wanted.model):
        raise UserError("Give either url, for an endpoint, or model.")
    ladders = {ladder.slug: ladder for ladder in Ladder.objects.only("slug")}
    if unknown := [slug for slug in wanted.ladders if slug not in ladders]:
        raise UserError(f"There is no ladder called {unknown[0][:50]!r}.")
    if wanted.url:
        Guard.from_environment().check_url(wanted.url)
    agent = register(
        wanted.name,
        [ladders[slug] for slug in wanted.ladders],
        url=wanted.url,
        owner=owner,
        games_at_once=wanted.games_at_once,
        dollar_cap=wanted.dollar_cap,
        game_cap=wanted.game_cap,
    )
    if wanted.model:
        spec = parse_spec({"model": wanted.model, **(wanted.model_extra or {})})
        check_address(spec, Guard.from_environment())
        check_cap(spec, wanted.dollar_cap)
        set_backend(agent, spec, choose_key(None, spec, wanted.api_key))
    return agent


def _described(agent: Agent) -> OwnAgent:
    return OwnAgent(
        id=agent.pk,
        name=agent.name,
        status=agent.status,
        problem=agent.problem or None,
        findings=agent.findings,
        version=agent.version or None,
        entrants=list(agent.entrants.order_by("pk").values_list("pk", flat=True)),
        spent_usd=spent(agent),
        url=agent.url or None,
        signing_secret=agent.signing_secret if agent.url else None,
        settings=agent.backend.spec if agent.backend else None,
    )
