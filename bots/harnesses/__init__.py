"""A model as a player: `plain`, `hybrid` and `trainer`."""
