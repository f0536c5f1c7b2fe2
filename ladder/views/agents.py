"""An owner's pages. Nobody else sees an agent's URL, secret or errors."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from battle.errors import UserError
from ladder.activity import AGENT_ACTIVITIES
from ladder.agents import register, request_check, resume
from ladder.budget import spent
from ladder.forms import CapsForm, EndpointForm, RegistrationForm
from ladder.models import Agent, Ladder
from ladder.views.summary import summarise


@login_required
def own_agents(request: HttpRequest) -> HttpResponse:
    owned = Agent.objects.filter(owner=request.user.pk).order_by("name")
    rows = [(agent, AGENT_ACTIVITIES[agent.status]) for agent in owned]
    return render(request, "ladder/agents.html", {"rows": rows})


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
def agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    form = EndpointForm(request.POST if request.method == "POST" else None, initial=vars(owned))
    if form.is_valid():
        with transaction.atomic():
            Agent.objects.filter(pk=pk).update(**form.cleaned_data)
            request_check(owned)
        return redirect(owned)
    return _agent_page(request, owned, form=form)


@login_required
def set_caps(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    if request.method == "POST":
        form = CapsForm(request.POST)
        if not form.is_valid():
            return _agent_page(request, owned, caps_form=form)
        Agent.objects.filter(pk=pk).update(**form.cleaned_data)
    return redirect(owned)


def _agent_page(request: HttpRequest, owned: Agent, **forms: Form) -> HttpResponse:
    entrants = list(owned.entrants.select_related("ladder").order_by("superseded", "-pk"))
    context = {
        "agent": owned,
        "activity": AGENT_ACTIVITIES[owned.status],
        "entrants": [summarise(entrant) for entrant in entrants],
        "spent": spent(owned),
        "games": sum(entrant.games for entrant in entrants),
        "form": EndpointForm(initial=vars(owned)),
        "caps_form": CapsForm(initial=vars(owned)),
    }
    return render(request, "ladder/agent.html", context | forms)


@login_required
@require_POST
def resume_agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    resume(owned.entrants.all())
    return redirect(owned)
