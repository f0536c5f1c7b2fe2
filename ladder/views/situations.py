"""The situations: to browse, to try, and as each entrant answered them."""

from datetime import datetime
from functools import lru_cache
from itertools import groupby
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.situations.explaining import explain
from pokeladder.battle.situations.posing import observe
from pokeladder.battle.situations.scoring import Score, is_correct, score
from pokeladder.battle.situations.suite import (
    SHEETS,
    SPLITS,
    SUITE_ENGINE,
    Sheets,
    Situation,
    categories,
    select,
    suite,
)
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import State
from pokeladder.ladder.accounts import rate_limits
from pokeladder.ladder.models import Entrant, SituationAnswer, SituationRun
from pokeladder.ladder.replays.durations import with_turns_left
from pokeladder.ladder.replays.options import target_of
from pokeladder.ladder.replays.simulator import with_simulator
from pokeladder.ladder.replays.story import turn_by_turn
from pokeladder.ladder.unrated import situations

MOST_RUNS_SHOWN = 30
ROWS_A_PAGE = 24


def _sheets(asked: str | None) -> Sheets:
    return "hidden" if asked == "hidden" else "shown"


def _numbered() -> dict[str, int]:
    """Pages go by number, since an id names the answer."""
    return {situation.id: number for number, situation in enumerate(select(), 1)}


def _title(situation: Situation) -> str:
    names = [
        " and ".join(one.partition("|")[0] for one in team.split("]")) for team in situation.teams
    ]
    return " against ".join(names if situation.side == "p1" else reversed(names))


def _filter(request: HttpRequest) -> dict[str, str]:
    """The split and the category asked for, if there are such."""
    known = {"split": SPLITS, "category": categories()}
    return {name: request.GET[name] for name in known if request.GET.get(name) in known[name]}


def index(request: HttpRequest) -> HttpResponse:
    chosen = _filter(request)
    split, category = chosen.get("split"), chosen.get("category")
    numbers = _numbered()
    rows = [(numbers[one.id], _title(one), one) for one in select(split, category)]
    finished = situations.runs().filter(state=SituationRun.State.FINISHED)
    newest = finished.select_related("entrant__agent", "entrant__ladder").order_by("-pk")
    scored = [(run, _final_score(run, run.held_until)) for run in newest[:MOST_RUNS_SHOWN]]
    context = {
        "total": len(numbers),
        "categories": categories(),
        "splits": SPLITS,
        "filter": urlencode(chosen),
        "split": split,
        "category": category,
        "page": Paginator(rows, ROWS_A_PAGE).get_page(request.GET.get("page")),
        "runs": sorted(scored, key=lambda pair: -pair[1].correct),
    }
    return render(request, "ladder/situations.html", context)


@lru_cache(4 * MOST_RUNS_SHOWN)
def _final_score(run: SituationRun, ended_at: datetime) -> Score:
    return score(situations.answers_of(run))


@lru_cache(64)
def _observed(id: str, sheets: Sheets) -> dict[str, Observation]:
    observations = with_simulator(
        SUITE_ENGINE, lambda simulator: observe(simulator, suite()[id], sheets)
    )
    # Read here, since two threads must not both bring the tracker up to date.
    return {side: seen for side, seen in observations.items() if seen.state}


def situation(request: HttpRequest, number: int) -> HttpResponse:
    everything, sheets = select(), _sheets(request.GET.get("sheets"))
    if not 1 <= number <= len(everything):
        raise Http404
    shown = everything[number - 1]
    observations = _observed(shown.id, sheets)
    seen, plays = observations[shown.side], explain(shown, observations)
    labels = {play.id: play.label for play in plays}
    stored = SituationAnswer.objects.filter(
        situation=shown.id, run__in=situations.runs().filter(sheets=sheets)
    )
    of = request.GET.get("entrant", "")[:15]
    stored = stored.filter(run__entrant=int(of)) if of.isdecimal() else stored
    answers = [
        (answer.run.entrant, situations.DECISION.validate_json(answer.decision))
        for answer in stored.select_related("run__entrant__agent").order_by("-pk")[:MOST_RUNS_SHOWN]
    ]
    chosen = _filter(request)
    previous, following = _neighbours(shown, select(chosen.get("split"), chosen.get("category")))
    state = with_turns_left(seen.state, Rules(shown.format, SUITE_ENGINE), seen.log)
    context = {
        "situation": shown,
        "title": _title(shown),
        "number": number,
        "next": following,
        "previous": previous,
        "chosen": chosen,
        "filter": urlencode(chosen),
        "query": urlencode({"sheets": sheets, **chosen}),
        "sheets": sheets,
        "state": state,
        "seats": [({"name": "The foe"}, state.foe), ({"name": "You"}, state.own)],
        "story": turn_by_turn(seen.log, seen.side),
        "actions": [(action, _fainted_targets(action, state)) for action in seen.actions],
        "plays": plays,
        "tried": next((play for play in plays if play.id == request.GET.get("try")), None),
        "is_revealed": "try" in request.GET or "entrant" in request.GET,
        "answers": [(who, d, labels.get(d.action), is_correct(shown, d)) for who, d in answers],
    }
    return render(request, "ladder/situation.html", context)


def _neighbours(shown: Situation, among: list[Situation]) -> tuple[int, int]:
    """The numbers of the one before and the one after, in the order in which they are listed."""
    listed, numbers = among if shown in among else select(), _numbered()
    place = listed.index(shown)
    return numbers[listed[place - 1].id], numbers[listed[(place + 1) % len(listed)].id]


def _fainted_targets(action: Action, state: State) -> set[str]:
    targets = (target_of(part, state) for part in action.parts)
    return {target.species for target in targets if target and target.fainted}


def results(request: HttpRequest, pk: int) -> HttpResponse:
    entrant = get_object_or_404(Entrant.objects.select_related("agent", "ladder"), pk=pk)
    may_start, problem = situations.may_start(entrant, request.user.pk), None
    if request.method == "POST":
        if not may_start:
            raise PermissionDenied
        try:
            _control(request, entrant)
            return redirect("entrant_situations", pk)
        except UserError as error:
            problem = str(error)
    runs = {run.sheets: run for run in situations.runs().filter(entrant=entrant)}
    context = {
        "entrant": entrant,
        "may_start": may_start,
        "problem": problem,
        "total": len(suite()),
        "is_running": any(run.state == SituationRun.State.RUNNING for run in runs.values()),
        "runs": [_result(sheets, runs.get(sheets)) for sheets in SHEETS],
    }
    return render(request, "ladder/entrant_situations.html", context)


def _control(request: HttpRequest, entrant: Entrant) -> None:
    if "stop" in request.POST:
        situations.stop(situations.runs().filter(entrant=entrant), "It was stopped.")
    else:
        rate_limits.spend("checks", str(request.user.pk))
        situations.start(entrant, _sheets(request.POST.get("sheets")))


def _result(sheets: Sheets, run: SituationRun | None) -> dict[str, object]:
    answers, numbers = situations.answers_of(run) if run else {}, _numbered()
    scored, asked = score(answers), [one for one in suite().values() if one.id in answers]
    missed = {
        category: sorted(numbers[one.id] for one in pile if not is_correct(one, answers[one.id]))
        for category, pile in groupby(asked, lambda one: one.category)
    }
    rows = [(name, count, missed[name]) for name, count in scored.by_category.items()]
    return {"sheets": sheets, "run": run, "score": scored, "rows": rows}
