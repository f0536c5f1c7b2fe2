"""The health route, and the staff's view of the queue."""

from django.contrib import messages
from django.contrib.admin.views.decorators import staff_member_required
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from pokeladder.ladder.agents.pausing import resume_as_operator
from pokeladder.ladder.models import Entrant
from pokeladder.ladder.monitoring import queue_status, troubles
from pokeladder.ladder.monitoring.health import database_answers, health
from pokeladder.ladder.web.refusals import button

ROWS_A_PAGE = 25


@require_safe
@never_cache
def health_report(request: HttpRequest) -> JsonResponse:
    only = request.GET.get("only")
    if only not in (None, "database"):
        return JsonResponse({"detail": "`only` can be `database`, and nothing else."}, status=400)
    parts = {"database": database_answers()} if only else health()
    ok = False not in parts.values()
    return JsonResponse({"ok": ok, **parts}, status=200 if ok else 503)


@require_safe
@never_cache
@staff_member_required
def overview(request: HttpRequest) -> HttpResponse:
    void = queue_status.void_matches().prefetch_related("ladder", "first__agent", "second__agent")
    voids = Paginator(void.order_by("-held_until", "-pk"), ROWS_A_PAGE)
    entrants = Paginator(queue_status.stalled_entrants(), ROWS_A_PAGE)
    stalled = entrants.get_page(request.GET.get("stalled"))
    parts = health()
    context = {
        "health": parts,
        "troubles": [advice for part, advice in troubles.ADVICE.items() if not parts[part]],
        "queues": queue_status.queues(),
        "voids": voids.get_page(request.GET.get("page")),
        "stalled": stalled,
        "reasons": [(entrant, queue_status.why_stalled(entrant)) for entrant in stalled],
    }
    return render(request, "ladder/operator.html", context)


@staff_member_required
@button("operator")
def requeue(request: HttpRequest) -> HttpResponse:
    matches = queue_status.void_matches()
    if request.POST.get("match") != "all":
        matches = matches.filter(pk=_posted_id(request, "match"))
    count = queue_status.requeue(matches)
    messages.info(request, f"Queued {count:,} match{'es' * (count != 1)} again.")
    return redirect("operator")


@staff_member_required
@button("operator")
def resume_entrant(request: HttpRequest) -> HttpResponse:
    for entrant in Entrant.objects.filter(pk=_posted_id(request, "entrant")):
        resume_as_operator(entrant)
    return redirect("operator")


def _posted_id(request: HttpRequest, name: str) -> int:
    try:
        return int(request.POST.get(name, ""))
    except ValueError:
        raise BadRequest(f"`{name}` must be an id.") from None
