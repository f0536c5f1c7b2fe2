"""An owner's pages. Nobody else sees an agent's URL, secret or errors."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from battle.errors import UserError
from bots.models.spec import SettingError
from ladder.activity import agent_activity
from ladder.agents import register, request_check, resume
from ladder.budget import spent, visitors_games
from ladder.forms import EndpointForm, LimitsForm, RegistrationForm
from ladder.model_agents import check_cap, set_backend
from ladder.model_form import ModelForm, ModelRegistrationForm
from ladder.models import Agent, Exhibition, Ladder, Token
from ladder.survey import survey
from ladder.tokens import issue_token
from ladder.views.summary import summarise


@login_required
@never_cache
def own_agents(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "revoke" in request.POST:
        Token.objects.filter(
            owner=request.user.pk, pk__in=filter(str.isdecimal, [request.POST["revoke"][:9]])
        ).delete()
        return redirect("agents")
    new_token = issue_token(cast(User, request.user)) if request.method == "POST" else None
    owned = Agent.objects.filter(owner=request.user.pk).order_by("name")
    rows = [(agent, agent_activity(agent)) for agent in owned]
    context = {
        "rows": rows,
        "tokens": Token.objects.filter(owner=request.user.pk).order_by("pk"),
        "new_token": new_token,
    }
    return render(request, "ladder/agents.html", context)


@login_required
def new_agent(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = RegistrationForm(posted, initial={"ladders": Ladder.objects.all()[:1]})
    if form.is_valid():
        try:
            return redirect(register(owner=cast(User, request.user), **form.cleaned_data))
        except UserError as error:
            form.add_error("name", str(error))
    return render(request, "ladder/new_agent.html", {"form": form})


@login_required
def new_model(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = ModelRegistrationForm(posted, initial={"ladders": Ladder.objects.all()[:1]})
    if form.is_valid():
        fields = ("name", "ladders", "games_at_once", "dollar_cap", "game_cap")
        entry = {name: form.cleaned_data[name] for name in fields}
        try:
            with transaction.atomic():
                entered = register(owner=cast(User, request.user), **entry)
                set_backend(entered, form.spec, form.key)
            return redirect(entered)
        except UserError as error:
            form.add_error("name", str(error))
    return render(request, "ladder/new_model.html", {"form": form})


def _settings_form(owned: Agent, posted: QueryDict | None = None) -> Form:
    return ModelForm(posted, owned) if owned.backend else EndpointForm(posted, initial=vars(owned))


@login_required
def agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    form = _settings_form(owned, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with transaction.atomic():
            checked = owned.address
            if isinstance(form, ModelForm):
                set_backend(owned, form.spec, form.key)
            changes = {
                name: form.cleaned_data[name]
                for name in {"url", "games_at_once"} & set(form.fields)
            }
            Agent.objects.filter(pk=pk).update(**changes)
            # A model's check costs money, so one that works and has not changed is spared it.
            if owned.url or owned.address != checked or owned.status != Agent.Status.READY:
                request_check(owned)
        return redirect(owned)
    return _agent_page(request, owned, form=form)


@login_required
def set_caps(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    if request.method == "POST":
        form = LimitsForm(request.POST)
        if form.is_valid() and owned.backend:
            try:
                check_cap(owned.backend.spec, form.cleaned_data["dollar_cap"])
            except SettingError as error:
                form.add_error("dollar_cap", error.problem)
        if form.errors:
            return _agent_page(request, owned, caps_form=form)
        Agent.objects.filter(pk=pk).update(**form.cleaned_data)
    return redirect(owned)


def _agent_page(request: HttpRequest, owned: Agent, **forms: Form) -> HttpResponse:
    entrants = list(owned.entrants.select_related("ladder").order_by("superseded", "-pk"))
    context = {
        "agent": owned,
        "activity": agent_activity(owned),
        "entrants": [summarise(survey(entrant)) for entrant in entrants],
        "spent": spent(owned),
        "games": sum(entrant.games for entrant in entrants)
        + visitors_games(Exhibition.objects.filter(entrant__agent=owned)).count(),
        "form": _settings_form(owned),
        "caps_form": LimitsForm(initial=vars(owned)),
    }
    return render(request, "ladder/agent.html", context | forms)


@login_required
@require_POST
def resume_agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    resume(owned.entrants.all())
    return redirect(owned)
