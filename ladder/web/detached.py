"""How a view or a template learns that no live site is behind it."""

from typing import Any

from django.http import HttpRequest

# Keys of a request's META. No header can set them.
SNAPSHOT = "pokeladder.snapshot"
VIEWER = "pokeladder.viewer"


def detached(request: HttpRequest) -> dict[str, Any]:
    """For every template. On the live site both are None."""
    return {"snapshot": request.META.get(SNAPSHOT), "viewer": request.META.get(VIEWER)}
