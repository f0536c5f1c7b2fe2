"""A competition's routes. Owners enter one by naming it among an agent's `ladders`."""

from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from ninja import Router
from ninja.errors import HttpError

from pokeladder.competition.record import Record
from pokeladder.ladder.competitions.results import record_of
from pokeladder.ladder.models import Competition
from pokeladder.ladder.reports.bundle import stream_bundle

router = Router()


@router.get("/competitions/{slug:slug}", response=Record, url_name="competition")
def competition(request: HttpRequest, slug: str) -> Record:
    """Its terms, dates, entrants, standings, bracket and champion, as they stand."""
    return record_of(_competition(slug))


@router.get("/competitions/{slug:slug}/bundle", url_name="competition_bundle")
def competition_bundle(request: HttpRequest, slug: str) -> StreamingHttpResponse:
    """Once it has ended: a zip from which `verify` derives the standings and the champion."""
    found = _competition(slug)
    if found.stage != Competition.Stage.ENDED:
        raise HttpError(409, f"{found} has not ended, so it has no bundle yet.")
    headers = {"Content-Disposition": content_disposition_header(True, f"{slug}.zip")}
    return StreamingHttpResponse(
        stream_bundle(found.ladder), content_type="application/zip", headers=headers
    )


def _competition(slug: str) -> Competition:
    found = Competition.objects.select_related("ladder").filter(ladder__slug=slug).first()
    if found is None:
        raise HttpError(404, f"There is no competition called {slug!r}.")
    return found
