"""What every request and every response passes through."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from pokeladder.battle.base.errors import MissingEngine
from pokeladder.ladder.config.limits import LONGEST_REQUEST_BYTES, LONGEST_UPLOAD_BYTES
from pokeladder.ladder.web.refusals import refuse

# Names, thoughts and errors are strangers' text, so no page may run or load what is not ours.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(view: View) -> View:
    def secured(request: HttpRequest) -> HttpResponseBase:
        response = view(request)
        response.headers["Content-Security-Policy"] = POLICY
        return response

    return secured


class MissingEngines(MiddlewareMixin):
    """A page never installs the engine that it needs."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        if not isinstance(error, MissingEngine):
            return None
        return refuse(
            request, 503, f"This page needs Showdown {error.engine}, which the site lacks."
        )


def bounded_requests(view: View) -> View:
    """Turns away a request that is too big or compressed, before its body is read."""

    def bounded(request: HttpRequest) -> HttpResponseBase:
        # Django would use any codec that the client names, and some yield lone surrogates.
        request.encoding = "utf-8"
        if request.headers.get("Content-Encoding", "").lower() not in ("", "identity"):
            return refuse(request, 415, "The request is compressed. Send it as it is.")
        try:
            length = int(request.META.get("CONTENT_LENGTH") or 0)
        except ValueError:
            return refuse(request, 400, "Content-Length is not a number.")
        if length > LONGEST_REQUEST_BYTES:
            if not (request.path.startswith("/admin/") and request.user.is_staff):
                kilobytes = LONGEST_REQUEST_BYTES // 1024
                return refuse(request, 413, f"The request is over {kilobytes} KB.")
            if length > LONGEST_UPLOAD_BYTES:
                megabytes = LONGEST_UPLOAD_BYTES // 2**20
                return refuse(request, 413, f"The upload is over {megabytes} MB.")
        return view(request)

    return bounded
