"""An entrant's public page, and what its owner can do from it."""

from collections.abc import Iterator

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.rules.own_teams import MOST_TEAMS
from pokeladder.battle.showdown import engines
from pokeladder.bots.review.game import NOT_2V2
from pokeladder.bots.review.wording import advised
from pokeladder.ladder.agents import pausing
from pokeladder.ladder.competitions.holding_back import is_held_back, require_shown
from pokeladder.ladder.models import Entrant, Game
from pokeladder.ladder.replays.simulator import dex_of
from pokeladder.ladder.reports.bundle import LOGS_A_QUERY, Names, log_lines
from pokeladder.ladder.reports.game_lists import newest_games, numbers_among, seats_of
from pokeladder.ladder.reports.matchups import Matchup, matchups
from pokeladder.ladder.reports.profile import profile_of
from pokeladder.ladder.reports.standings import Standing, unfolded
from pokeladder.ladder.reports.teams import by_team, played_teams
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.unrated import reviews
from pokeladder.ladder.views.boards import interval_bars
from pokeladder.ladder.views.summary import summarise
from pokeladder.ladder.web import charts
from pokeladder.ladder.web.detached import SNAPSHOT
from pokeladder.ladder.web.refusals import button

ROWS_A_PAGE = 20
RESULTS = {"win": "wins", "loss": "losses", "draw": "draws"}


def entrant(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Entrant.objects.select_related("agent", "ladder", "backend"), pk=pk)
    profile = profile_of(shown)
    rows, against = unfolded(profile.rows, pk), profile.matchups
    seats, count, chosen = _filtered(shown, request, against)
    # Paged by the running totals, so that no page has to count games.
    page = Paginator(range(count), ROWS_A_PAGE).get_page(request.GET.get("page"))
    first = (page.number - 1) * ROWS_A_PAGE
    games = newest_games(shown.ladder, seats, first, ROWS_A_PAGE)
    versions, bars = [row for row in rows if row.name == shown.agent.name], interval_bars(rows)
    # A row's figures are all of its own version, so this one is the opponent.
    others = [row.id for row in versions if row.id != pk]
    over_this = matchups(shown.ladder, others, [pk]) if others else {}
    context = {
        **summarise(profile),
        **chosen,
        "page": page,
        "results": RESULTS,
        "count": count,
        "games": [_from_the_side_of(shown, game) for game in games],
        "versions": [(row, bars.get(row.id), over_this.get((row.id, pk))) for row in versions],
        "reference_bars": [bars[row.id] for row in rows if row.reference and row.id in bars],
        "history": charts.history(shown, rows),
        "latencies": charts.latencies(shown),
        "causes": shown.autopilot_turns.values("cause")
        .annotate(count=Count("pk"))
        .order_by("cause"),
        "spent": spent(shown.agent),
        "is_owner": request.user.is_authenticated
        and shown.agent.owner_id == request.user.pk
        and not shown.agent.closed,
    }
    if snapshot := request.META.get(SNAPSHOT):
        context["sampled"] = [g for g in snapshot.rated_games if pk in (g.p1_id, g.p2_id)]
    elif not is_held_back(shown.ladder):
        context |= _review(shown, profile.row, rows)
    if shown.ladder.own_teams and not is_held_back(shown.ladder):
        totals = by_team(shown.team_records.all())
        context["teams"] = played_teams(
            totals[:MOST_TEAMS], shown.ladder, dex_of(shown.ladder.rules)
        )
        context["more_teams"] = max(totals.count() - MOST_TEAMS, 0)
    return render(request, "ladder/entrant.html", context)


def _review(shown: Entrant, own: Standing, rows: list[Standing]) -> dict[str, object]:
    if shown.ladder.rules.is_2v2:
        return {"review": {"note": NOT_2V2}}
    above = [
        row
        for row in reversed(rows)
        if own.rating is not None and row.rating is not None and row.rating > own.rating
    ][: reviews.MOST_ABOVE]
    can_play = shown.ladder.engine in engines.installed()
    review = reviews.of_entrant(shown, [row.id for row in above], ask=can_play)
    return {
        "review": review,
        "above": [entrant_label(row.name, row.version) for row in above],
        "costliest": [(each, advised(each.advice)) for each in review.summary.costliest],
    }


def _filtered(
    shown: Entrant, request: HttpRequest, against: dict[int, Matchup]
) -> tuple[list[Q], int, dict[str, object]]:
    """The games asked for, how many they are, and the filter as understood."""
    by_opponent = {str(matchup.opponent): matchup for matchup in against.values()}
    matchup = by_opponent.get(request.GET.get("opponent", ""))
    result = request.GET.get("result") if request.GET.get("result") in RESULTS else None
    seats = seats_of(shown.pk, matchup.opponent if matchup else None, result)
    totals = [RESULTS[result]] if result else RESULTS.values()
    count = sum(getattr(matchup or shown, total) for total in totals)
    return seats, count, {"chosen_opponent": matchup and matchup.opponent, "chosen_result": result}


def _from_the_side_of(entrant: Entrant, game: Game) -> dict[str, object]:
    side, opponent = ("p1", game.p2) if game.p1_id == entrant.pk else ("p2", game.p1)
    result = {side: "win", "": "draw"}.get(game.winner, "loss")
    score = game.set_score[:: 1 if side == "p1" else -1]
    return {"game": game, "opponent": opponent, "result": result, "score": score}


def autopilots(request: HttpRequest, pk: int, cause: str) -> HttpResponse:
    shown = get_object_or_404(Entrant, pk=pk)
    turns = shown.autopilot_turns.filter(cause=cause).order_by("-pk")
    page = Paginator(turns, 100).get_page(request.GET.get("page"))
    return render(
        request, "ladder/autopilots.html", {"entrant": shown, "cause": cause, "page": page}
    )


def logs(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    shown = get_object_or_404(Entrant, pk=pk)
    require_shown(shown.ladder)
    games = Game.objects.filter(ladder=shown.ladder_id).order_by("number")

    def lines() -> Iterator[bytes]:
        last, names = 0, Names.on(shown.ladder_id)
        while numbers := numbers_among(seats_of(pk), "number", LOGS_A_QUERY, number__gt=last):
            last = numbers[-1]
            yield log_lines(names, games.filter(number__in=numbers))

    headers = {"Content-Disposition": content_disposition_header(True, f"entrant-{pk}.jsonl")}
    return StreamingHttpResponse(lines(), content_type="application/jsonl", headers=headers)


@login_required
@button("entrant")
def control(request: HttpRequest, pk: int) -> HttpResponse:
    owned = get_object_or_404(Entrant, pk=pk, agent__owner=request.user.pk)
    pausing.control(owned, request.POST.get("do", ""), request.POST.get("reason", ""))
    return redirect(owned)
