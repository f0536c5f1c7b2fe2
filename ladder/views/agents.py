"""An owner's pages. Nobody else sees an agent's URL, secret or errors."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from battle.errors import UserError
from ladder.activity import AGENT_ACTIVITIES, entrant_activity
from ladder.agents import register, request_check, resume
from ladder.forms import EndpointForm, RegistrationForm
from ladder.models import Agent, Ladder
from ladder.standings import head_to_heads, standings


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
    posted = request.POST if request.method == "POST" else None
    form = EndpointForm(posted, initial={"url": owned.url, "games_at_once": owned.games_at_once})
    if form.is_valid():
        with transaction.atomic():
            Agent.objects.filter(pk=pk).update(**form.cleaned_data)
            request_check(owned)
        return redirect(owned)
    entrants = [
        {
            "entrant": entrant,
            "activity": entrant_activity(entrant),
            "row": next(row for row in standings(entrant.ladder) if row.id == entrant.pk),
            "records": head_to_heads(entrant),
        }
        for entrant in owned.entrants.select_related("ladder").order_by("superseded", "-pk")
    ]
    activity = AGENT_ACTIVITIES[owned.status]
    context = {"agent": owned, "activity": activity, "entrants": entrants, "form": form}
    return render(request, "ladder/agent.html", context)


@login_required
@require_POST
def resume_agent(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Agent, pk=pk, owner=request.user.pk)
    resume(owned)
    return redirect(owned)
