"""An owner's pages. Nobody else sees an agent's URL, secret or errors."""

from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.own_teams import species_of
from pokeladder.battle.rules.teams import MOST_PROBLEMS_SHOWN, all_notes
from pokeladder.bots.harnesses.checkup import NO_PRICE
from pokeladder.bots.remote.checkup import NO_COST
from pokeladder.ladder.accounts.quotas import usage
from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.agents import closing, inbound, pausing, registration, signing
from pokeladder.ladder.agents.backends import remove_keys
from pokeladder.ladder.agents.keys import seal, unseal
from pokeladder.ladder.agents.proof import required_proof, shown_proof
from pokeladder.ladder.agents.rosters import GivenTeams, current_rosters
from pokeladder.ladder.forms.agent import (
    AboutForm,
    CapsForm,
    EndpointForm,
    InboundForm,
    InboundRegistrationForm,
    LimitsForm,
    RegistrationForm,
)
from pokeladder.ladder.forms.model import ModelForm, ModelRegistrationForm
from pokeladder.ladder.forms.teams import TEAM_FIELDS, TeamsForm
from pokeladder.ladder.models import Agent, Exhibition, Ladder
from pokeladder.ladder.replays.simulator import dex_of
from pokeladder.ladder.reports.activity import agent_activity
from pokeladder.ladder.reports.overview import overview
from pokeladder.ladder.reports.profile import profile_of
from pokeladder.ladder.scheduling.budget import spent, visitors_games
from pokeladder.ladder.views.summary import summarise
from pokeladder.ladder.web.refusals import button, refusals_shown_on, render_form, with_status_of

ENTRY_FORMS = {
    "agent": RegistrationForm,
    "model": ModelRegistrationForm,
    "inbound": InboundRegistrationForm,
}
# A model's form has its settings beside these.
AGENT_FIELDS = RegistrationForm.base_fields.keys() - TEAM_FIELDS
# Warnings of a check that are mended once a game has come with its cost.
NO_COSTS = (NO_COST, NO_PRICE)


@login_required
@never_cache
def own_agents(request: HttpRequest) -> HttpResponse:
    owner, problem = _owner(request), None
    if request.method == "POST" and "revoke" in request.POST:
        owner.tokens.filter(pk__in=filter(str.isdecimal, [request.POST["revoke"][:9]])).delete()
        return redirect("agents")
    if request.method == "POST":
        try:
            # Sealed, since sessions are stored. The redirect keeps a reload from making another.
            request.session["new_token"] = seal(issue_token(owner), "new token")
            return redirect(f"{reverse('agents')}#tokens")
        except UserError as error:
            problem = str(error)
    context = {
        "rows": overview(owner),
        "quotas": usage(owner),
        "tokens": owner.tokens.order_by("pk"),
        "new_token": unseal(request.session.pop("new_token", ""), "new token"),
        "problem": problem,
    }
    return render(request, "ladder/agents.html", context)


def _owned(request: HttpRequest, pk: int) -> Agent:
    return get_object_or_404(Agent.objects.owned_by(_owner(request).pk), pk=pk)


def _owner(request: HttpRequest) -> User:
    return cast(User, request.user)


@login_required
@never_cache
def new_agent(request: HttpRequest, kind: str = "agent") -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    owner = _owner(request)
    options: dict[str, Any] = {"owner": owner} if kind == "model" else {}
    options["files"] = request.FILES or None
    named = Ladder.objects.filter(slug__in=filter(str.isprintable, request.GET.getlist("ladder")))
    form = ENTRY_FORMS[kind](
        posted, initial={"ladders": named or Ladder.objects.all()[:1]}, **options
    )
    teams = form.teams() if form.is_valid() else {}
    if form.is_valid():
        wanted = {"owner": owner, "model": _model(form), "teams": teams, **_fields(form)}
        with refusals_shown_on(form):
            try:
                made = registration.register(**wanted, is_inbound=kind == "inbound")
            except UserError:
                if not (
                    same := registration.already_registered(**wanted, is_inbound=kind == "inbound")
                ):
                    raise
                made = same
            _show_notes(request, teams)
            return _with_its_connect_url(request, made) if made.is_inbound else redirect(made)
    return render_form(request, f"ladder/new_{kind}.html", form, proof=shown_proof(owner))


def _with_its_connect_url(request: HttpRequest, owned: Agent, rotate: bool = False) -> HttpResponse:
    url = inbound.issue_url(owned, request.build_absolute_uri("/"), rotate=rotate)
    # Sealed, since sessions are stored.
    request.session[f"connect_url {owned.pk}"] = seal(url, "connect URL")
    return redirect(owned)


def _fields(form: Form) -> dict[str, Any]:
    return {name: value for name, value in form.cleaned_data.items() if name in AGENT_FIELDS}


def _model(form: Form) -> registration.KeyedModel | None:
    return (form.spec, form.key) if isinstance(form, ModelForm) else None


def _settings_form(owned: Agent, posted: QueryDict | None = None) -> Form:
    if owned.backend:
        return ModelForm(posted, owned)
    return (InboundForm if owned.is_inbound else EndpointForm)(posted, initial=vars(owned))


def _caps_form(owned: Agent, posted: QueryDict | None = None) -> Form:
    return (CapsForm if owned.is_inbound else LimitsForm)(posted, initial=vars(owned))


@login_required
@never_cache
def agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = _owned(request, pk)
    form = _settings_form(owned, request.POST if request.method == "POST" else None)
    if form.is_valid():
        # A model's check costs money, so one that works and has not changed is spared it.
        check = bool(owned.url) or (not owned.is_inbound and owned.status != Agent.Status.READY)
        with refusals_shown_on(form):
            registration.change(owned, _fields(form), model=_model(form), check=check)
            return redirect(owned)
    return _agent_page(request, owned, form, form=form)


@login_required
@never_cache
def set_caps(request: HttpRequest, pk: int) -> HttpResponse:
    owned = _owned(request, pk)
    if request.method != "POST":
        return redirect(owned)
    form = _caps_form(owned, request.POST)
    if form.is_valid():
        with refusals_shown_on(form):
            registration.change(owned, form.cleaned_data)
            return redirect(owned)
    return _agent_page(request, owned, form, caps_form=form)


@login_required
@never_cache
def set_about(request: HttpRequest, pk: int) -> HttpResponse:
    owned = _owned(request, pk)
    if request.method != "POST":
        return redirect(owned)
    form = AboutForm(request.POST)
    if form.is_valid():
        fields = dict(form.cleaned_data)
        ladders = fields.pop("ladders")
        with refusals_shown_on(form):
            registration.change(owned, fields, ladders=ladders)
            return redirect(owned)
    return _agent_page(request, owned, form, about_form=form)


@login_required
@never_cache
def set_teams(request: HttpRequest, pk: int, slug: str) -> HttpResponse:
    owned = _owned(request, pk)
    ladder = get_object_or_404(owned.ladders, slug=slug, own_teams=True)
    if request.method != "POST":
        return redirect(owned)
    form = TeamsForm(request.POST, request.FILES, auto_id=f"id_%s_{ladder.pk}")
    if "remove" in request.POST:
        teams: GivenTeams = {ladder: []}
        form = TeamsForm({}, auto_id=form.auto_id)
    elif not (teams := form.judge([ladder]) if form.is_valid() else {}) and not form.errors:
        form.add_error("team_paste", "Paste a team, or choose a file.")
    if form.is_valid():
        with refusals_shown_on(form):
            registration.change(owned, {}, teams=teams)
            _show_notes(request, teams)
            return redirect(f"{owned.get_absolute_url()}#teams")
    return _agent_page(request, owned, form, rosters=_rosters(owned, {ladder: form}))


def _show_notes(request: HttpRequest, teams: GivenTeams) -> None:
    notes = [note for verdicts in teams.values() for note in all_notes(verdicts)]
    for note in notes[:MOST_PROBLEMS_SHOWN]:
        messages.info(request, note)


def _rosters(owned: Agent, posted: dict[Ladder, TeamsForm]) -> list[dict[str, object]]:
    current = current_rosters(owned)
    return [
        {
            "ladder": ladder,
            "teams": [
                (team["name"], species_of(team["packed"], dex_of(ladder.rules)))
                for team in (current[ladder.pk].teams if ladder.pk in current else ())
            ],
            "form": posted.get(ladder) or TeamsForm(auto_id=f"id_%s_{ladder.pk}"),
        }
        for ladder in owned.ladders.filter(own_teams=True)
    ]


@login_required
@button("agent")
@never_cache
def change_secret(request: HttpRequest, pk: int) -> HttpResponse:
    owned = _owned(request, pk)
    if owned.is_inbound:
        return _with_its_connect_url(request, owned, rotate=True)
    form = Form(request.POST)
    with refusals_shown_on(form):
        (signing.end_old_secret if "end" in request.POST else signing.rotate_secret)(owned)
        return redirect(f"{owned.get_absolute_url()}#secret")
    return _agent_page(request, owned, form, secret_form=form)


def _agent_page(request: HttpRequest, owned: Agent, posted: Form, **forms: object) -> HttpResponse:
    entrants = list(owned.entrants.select_related("ladder").order_by("superseded", "-pk"))
    ladders = owned.ladders.all()
    has_cost = any(entrant.priced_decisions for entrant in entrants if not entrant.superseded)
    context = {
        "agent": owned,
        "activity": agent_activity(owned),
        "entrants": [summarise(profile_of(entrant)) for entrant in entrants],
        "spent": spent(owned),
        "games": sum(entrant.all_games for entrant in entrants)
        + visitors_games(Exhibition.objects.filter(entrant__agent=owned)).count(),
        "form": _settings_form(owned),
        "about_form": AboutForm(initial=vars(owned) | {"ladders": ladders}, entered=ladders),
        "has_key": owned.backends.exclude(sealed_key="").exists(),
        "findings": [f for f in owned.findings if not (has_cost and f["message"] in NO_COSTS)],
        "caps_form": _caps_form(owned),
        "rosters": _rosters(owned, {}),
        "connect_url": unseal(request.session.pop(f"connect_url {owned.pk}", ""), "connect URL"),
        "proof": required_proof(owned),
        "overlap_hours": signing.OVERLAP_HOURS,
    }
    return with_status_of(posted, render(request, "ladder/agent.html", context | forms))


@login_required
@button("agent")
def pause_agent(request: HttpRequest, pk: int) -> HttpResponse:
    return _control(request, pk, "pause")


@login_required
@button("agent")
def resume_agent(request: HttpRequest, pk: int) -> HttpResponse:
    return _control(request, pk, "resume")


@transaction.atomic
def _control(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    """On the ladder that the button names; or, if it names none, on every ladder."""
    owned, named = _owned(request, pk), request.POST.get("ladder")
    for entrant in owned.entrants.filter(superseded=False):
        if named in (None, str(entrant.ladder_id)):
            pausing.control(entrant, action, request.POST.get("reason", ""))
    return redirect(owned)


@login_required
@button("agent")
def remove_key(request: HttpRequest, pk: int) -> HttpResponse:
    remove_keys(owned := _owned(request, pk))
    return redirect(owned)


@login_required
@button("agent")
def delete_agent(request: HttpRequest, pk: int) -> HttpResponse:
    closing.delete_agent(owned := _owned(request, pk))
    messages.info(request, f"{owned} is deleted.")
    return redirect("agents")
