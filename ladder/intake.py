"""Turns away a request that is too big or compressed, before its body is read."""

from django.http import HttpRequest, HttpResponseBase

from ladder.limits import LONGEST_REQUEST_BYTES, LONGEST_UPLOAD_BYTES
from ladder.security import View
from ladder.views.refusals import refuse


def bounded_requests(view: View) -> View:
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
