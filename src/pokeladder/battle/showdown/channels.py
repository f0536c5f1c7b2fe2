"""Splits the simulator's log into what each viewer may read."""

ALL_SEEING = "all-seeing"
SPECTATOR = "spectator"


def channel(lines: list[str], viewer: str) -> list[str]:
    """The lines for a side, SPECTATOR or ALL_SEEING, less the wall clock.

    `|split|p1` is followed by two forms of one line: p1's, then everyone else's.
    """
    seen = []
    remaining = iter(lines)
    for line in remaining:
        if line.startswith(("|split|", "|t:|")):
            if line[1] == "t":
                continue
            secret, shared = next(remaining), next(remaining)
            line = secret if viewer in (line.removeprefix("|split|"), ALL_SEEING) else shared
        if line:
            seen.append(line)
    return seen
