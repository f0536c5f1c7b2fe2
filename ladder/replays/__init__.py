"""Recorded games, made ready to watch."""
