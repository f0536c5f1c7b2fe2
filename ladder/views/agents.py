"""An owner's pages. Nobody else sees an agent's URL, secret or errors."""

from typing import Any, cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.accounts.quotas import usage
from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.agents import registration, signing
from pokeladder.ladder.agents.lifecycle import resume
from pokeladder.ladder.agents.proof import required_proof, shown_proof
from pokeladder.ladder.forms.agent import EndpointForm, LimitsForm, RegistrationForm
from pokeladder.ladder.forms.model import ModelForm, ModelRegistrationForm
from pokeladder.ladder.models import Agent, Exhibition, Ladder, Token
from pokeladder.ladder.reports.activity import agent_activity
from pokeladder.ladder.reports.profile import profile_of
from pokeladder.ladder.scheduling.budget import spent, visitors_games
from pokeladder.ladder.views.summary import summarise
from pokeladder.ladder.web.refusals import refusals_shown_on, render_form, with_status_of

ENTRY_FORMS = {"agent": RegistrationForm, "model": ModelRegistrationForm}
# A model's form has its settings beside these.
AGENT_FIELDS = RegistrationForm.base_fields.keys()


@login_required
@never_cache
def own_agents(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "revoke" in request.POST:
        Token.objects.filter(
            owner=request.user.pk, pk__in=filter(str.isdecimal, [request.POST["revoke"][:9]])
        ).delete()
        return redirect("agents")
    new_token, problem = None, None
    if request.method == "POST":
        try:
            new_token = issue_token(_owner(request))
        except UserError as error:
            problem = str(error)
    owned = Agent.objects.filter(owner=request.user.pk).order_by("name")
    rows = [(agent, agent_activity(agent)) for agent in owned]
    context = {
        "rows": rows,
        "quotas": usage(_owner(request)),
        "tokens": Token.objects.filter(owner=request.user.pk).order_by("pk"),
        "new_token": new_token,
        "problem": problem,
    }
    return render(request, "ladder/agents.html", context)


def _owner(request: HttpRequest) -> User:
    return cast(User, request.user)


@login_required
@never_cache
def new_agent(request: HttpRequest, kind: str = "agent") -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = ENTRY_FORMS[kind](posted, initial={"ladders": Ladder.objects.all()[:1]})
    owner = _owner(request)
    if form.is_valid():
        with refusals_shown_on(form):
            return redirect(registration.register(owner=owner, model=_model(form), **_fields(form)))
    return render_form(request, f"ladder/new_{kind}.html", form, proof=shown_proof(owner))


def _fields(form: Form) -> dict[str, Any]:
    return {name: value for name, value in form.cleaned_data.items() if name in AGENT_FIELDS}


def _model(form: Form) -> registration.KeyedModel | None:
    return (form.spec, form.key) if isinstance(form, ModelForm) else None


def _settings_form(owned: Agent, posted: QueryDict | None = None) -> Form:
    return ModelForm(posted, owned) if owned.backend else EndpointForm(posted, initial=vars(owned))


@login_required
@never_cache
def agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    form = _settings_form(owned, request.POST if request.method == "POST" else None)
    if form.is_valid():
        # A model's check costs money, so one that works and has not changed is spared it.
        check = not owned.backend or owned.status != Agent.Status.READY
        with refusals_shown_on(form):
            registration.change(owned, _fields(form), model=_model(form), check=check)
            return redirect(owned)
    return _agent_page(request, owned, form, form=form)


@login_required
@never_cache
def set_caps(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    if request.method != "POST":
        return redirect(owned)
    form = LimitsForm(request.POST)
    if form.is_valid():
        with refusals_shown_on(form):
            registration.change(owned, form.cleaned_data)
            return redirect(owned)
    return _agent_page(request, owned, form, caps_form=form)


@login_required
@require_POST
@never_cache
def change_secret(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    form = Form(request.POST)
    with refusals_shown_on(form):
        (signing.end_old_secret if "end" in request.POST else signing.rotate_secret)(owned)
        return redirect(f"{owned.get_absolute_url()}#secret")
    return _agent_page(request, owned, form, secret_form=form)


def _agent_page(request: HttpRequest, owned: Agent, posted: Form, **forms: Form) -> HttpResponse:
    entrants = list(owned.entrants.select_related("ladder").order_by("superseded", "-pk"))
    context = {
        "agent": owned,
        "activity": agent_activity(owned),
        "entrants": [summarise(profile_of(entrant)) for entrant in entrants],
        "spent": spent(owned),
        "games": sum(entrant.games for entrant in entrants)
        + visitors_games(Exhibition.objects.filter(entrant__agent=owned)).count(),
        "form": _settings_form(owned),
        "caps_form": LimitsForm(initial=vars(owned)),
        "proof": required_proof(owned),
        "overlap_hours": signing.OVERLAP_HOURS,
    }
    return with_status_of(posted, render(request, "ladder/agent.html", context | forms))


@login_required
@require_POST
def resume_agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    resume(owned.entrants.all())
    return redirect(owned)
