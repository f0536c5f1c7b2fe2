"""Plays a position forward from one player's view, on a simulator that holds no real game."""
