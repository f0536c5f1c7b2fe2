"""Showdown's simulator: installing it, talking to it, and reading its data and requests."""
