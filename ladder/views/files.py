"""The manual, and the scripts that the pages load."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control

from pokeladder.ladder.web import manual
from pokeladder.ladder.web.scripts import LIBRARIES, library_path


def docs(request: HttpRequest, name: str) -> HttpResponse:
    if name not in manual.PAGES:
        raise Http404
    contents = {part: map(manual.page, names) for part, names in manual.CONTENTS.items()}
    return render(request, "ladder/docs.html", {"shown": manual.page(name), "contents": contents})


def docs_file(request: HttpRequest, name: str) -> HttpResponse:
    if name not in manual.FILES:
        raise Http404
    kind = "application/json" if name.endswith(".json") else "text/plain; charset=utf-8"
    return HttpResponse((manual.ROOT / manual.FILES[name][0]).read_bytes(), content_type=kind)


@cache_control(public=True, max_age=3600)
def library(request: HttpRequest, name: str) -> FileResponse:
    if name not in LIBRARIES:
        raise Http404
    return FileResponse(library_path(name).open("rb"), content_type="text/javascript")
