"""A game's log in words, turn by turn."""

from pokeladder.battle.view.narration import Viewer, narrate


def turn_by_turn(log: list[str], viewer: Viewer) -> list[tuple[int, list[str]]]:
    """Each turn in which something happened, with its number. What came before the first is 0."""
    turns: list[list[str]] = [[]]
    for line in log:
        if line.startswith("|turn|"):
            turns.append([])
        turns[-1].append(line)
    return [(turn, told) for turn, lines in enumerate(turns) if (told := narrate(lines, viewer))]


def last_turn(log: list[str], viewer: Viewer) -> list[str]:
    """Of a game that has ended. One that was stopped ends on a turn in which nothing happened."""
    return next((told for _, told in reversed(turn_by_turn(log, viewer))), [])
