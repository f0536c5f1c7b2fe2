"""Runs a user's own Python as an agent: a function, or a poke-env Player."""
