"""Lets `celery -A worker` find the app in a checkout. Nothing of ours imports this."""

from pokeladder.worker.app import app

__all__ = ["app"]
