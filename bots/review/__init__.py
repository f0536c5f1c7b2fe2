"""Goes over a finished game: the chance to win, where it turned, and each side's habits."""
