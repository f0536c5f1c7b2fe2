"""What is played on a ladder with own teams. Only finished matches show here."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from pokeladder.ladder.competitions.holding_back import require_shown
from pokeladder.ladder.models import Ladder, TeamRecord
from pokeladder.ladder.replays.simulator import dex_of, with_simulator
from pokeladder.ladder.reports.teams import by_team, played_teams, species_usage

TEAMS_A_PAGE = 20
MOST_SPECIES = 30


def usage(request: HttpRequest, slug: str) -> HttpResponse:
    ladder = get_object_or_404(Ladder, slug=slug, own_teams=True)
    require_shown(ladder)
    # The bots' many games on the pool would drown out what entrants bring.
    records = TeamRecord.objects.filter(entrant__ladder=ladder, entrant__agent__is_reference=False)
    teams = played_teams(by_team(records), ladder, dex_of(ladder.rules))
    context = {
        "ladder": ladder,
        "page": Paginator(teams, TEAMS_A_PAGE).get_page(request.GET.get("page")),
        "species": species_usage(teams)[:MOST_SPECIES],
    }
    return render(request, "ladder/teams.html", context)


def team(request: HttpRequest, slug: str, digest: str) -> HttpResponse:
    ladder = get_object_or_404(Ladder, slug=slug, own_teams=True)
    require_shown(ladder)
    records = TeamRecord.objects.filter(entrant__ladder=ladder, digest=digest)
    if not (found := played_teams(by_team(records), ladder, dex_of(ladder.rules))):
        raise Http404
    paste = with_simulator(
        ladder.engine, lambda simulator: simulator.call("paste", packed=found[0].packed)
    )
    players = records.select_related("entrant__agent").order_by("-wins", "pk")
    context = {"ladder": ladder, "team": found[0], "paste": paste, "records": players}
    return render(request, "ladder/team.html", context)
