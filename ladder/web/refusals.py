"""How the site says no: on the form that asked, on a page of its own, or as JSON."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from django.contrib import messages
from django.core.exceptions import (
    NON_FIELD_ERRORS,
    DisallowedHost,
    TooManyFieldsSent,
    TooManyFilesSent,
    ValidationError,
)
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.models.spec import SettingError
from pokeladder.ladder.accounts.rate_limits import TooOften
from pokeladder.ladder.config.limits import MOST_UPLOADED_FILES

CAUSES: dict[type[Exception], str] = {
    TooManyFilesSent: f"The upload has over {MOST_UPLOADED_FILES:,} files.",
    TooManyFieldsSent: "The request has too many fields.",
    DisallowedHost: "This site is not served under that name. Its operator sets POKELADDER_URL.",
}


def refuse(request: HttpRequest, status: int, problem: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": problem}, status=status)
    return render(request, "ladder/refused.html", {"problem": problem}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 400, CAUSES.get(type(exception), "The request cannot be read."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = str(exception) if isinstance(exception, UserError) else "You may not do that."
    return refuse(request, 403, cause)


def mark_too_often(response: HttpResponse, seconds: int) -> HttpResponse:
    response.status_code = 429
    response.headers["Retry-After"] = str(seconds)
    return response


@contextmanager
def refusals_shown_on(form: BaseForm) -> Iterator[None]:
    """The view goes on after the block, to show the form again with what was typed."""
    try:
        yield
    except TooOften as error:
        form.add_error(None, ValidationError(str(error), "too_often", {"seconds": error.seconds}))
    except UserError as error:
        if isinstance(error, SettingError) and error.setting in form.fields:
            form.add_error(error.setting, error.problem)
        else:
            form.add_error(None, str(error))


def with_status_of(form: BaseForm, page: HttpResponse) -> HttpResponse:
    for error in form.errors.as_data().get(NON_FIELD_ERRORS, []):
        if error.code == "too_often" and error.params:
            return mark_too_often(page, error.params["seconds"])
    return page


def render_form(
    request: HttpRequest, template: str, form: BaseForm, **context: object
) -> HttpResponse:
    return with_status_of(form, render(request, template, {"form": form, **context}))


def button(page: str) -> Callable[[Callable[..., HttpResponse]], Callable[..., HttpResponse]]:
    """For a view that only takes a POST. `page` names the one with its button, by the same `pk`.

    A refusal is shown there. So is a GET, which is how a POST comes back from logging in.
    """

    def decorate(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        @wraps(view)
        def pressed(request: HttpRequest, **arguments: object) -> HttpResponse:
            problem = "Nothing was done. If you had to log in first, press the button again."
            if request.method == "POST":
                try:
                    return view(request, **arguments)
                except UserError as error:
                    problem = str(error)
            messages.error(request, problem)
            return redirect(reverse(page, kwargs=arguments))

        return pressed

    return decorate
