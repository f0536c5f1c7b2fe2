"""Lets `celery -A worker` find the app once it is installed. Nothing of ours imports this."""

from pokeladder.worker.app import app

# `-A worker.celery` reads this name.
celery = app

__all__ = ["app", "celery"]
