"""Defaults and bounds of targets and caps. Commands read them before Django is set up."""

DEFAULT_TARGET_MARGIN = 50
DEFAULT_GAME_CAP = 1000
MOST_GAMES = 1_000_000
MOST_DOLLARS = 1_000_000
