"""The columns of a table of results: ours, LMArena's and evalica's."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

PLAYERS = (("player_a", "player_b"), ("model_a", "model_b"), ("left", "right"))
# In place of `winner`, some of LMArena's tables put a 1 in one of these.
FLAGS = ("winner_model_a", "winner_model_b", "winner_tie")
OPTIONAL = ("count", "match")
DRAW = "draw"
DRAWS = (DRAW, "tie", "tie (bothbad)", "both_bad")
# Were one of these left unread, every rating would be wrong.
LIKE_A_COUNT = re.compile(r"(sample)?weights?|counts|(n|num|numberof)?(games|battles)|freq(uency)?")
_KNOWN = {
    name.replace("_", ""): name
    for names in (*PLAYERS, FLAGS, OPTIONAL, ["winner"])
    for name in names
}


@dataclass(frozen=True, slots=True)
class Columns:
    """What a header says. Each dict gives places in a row."""

    players: tuple[str, str]
    read: dict[str, int]
    unread: dict[int, str]
    like_a_count: list[int]

    def score(self, row: dict[str, str]) -> float:
        """The first player's."""
        first, second = self.players
        if "winner" not in row:
            flags = [
                {"1": 1, "true": 1, "0": 0, "false": 0}.get(row[f].casefold().removesuffix(".0"))
                for f in FLAGS
            ]
            if (flags.count(1), flags.count(0)) != (1, 2):
                raise ValueError(f"one of {', '.join(FLAGS)} must be 1, and the others 0.")
            return (1.0, 0.0, 0.5)[flags.index(1)]
        winner = name_key(row["winner"])
        by_name = {name_key(row[first]): 1.0, name_key(row[second]): 0.0}.get(winner)
        by_word = 0.5 if winner in DRAWS else {first: 1.0, second: 0.0}.get(winner)
        # In our own columns a name comes first. In the others it might be meant either way.
        if None not in (by_name, by_word) and by_name != by_word and self.players != PLAYERS[0]:
            raise ValueError(
                f"the winner {row['winner']!r} is also a player's name. Rename that player."
            )
        score = by_word if by_name is None else by_name
        if score is None:
            sides = "" if self.players == PLAYERS[0] else f"{first}, {second}, "
            raise ValueError(
                f"the winner {row['winner']!r} is not {sides}{row[first]!r}, "
                f"{row[second]!r} or {DRAW}."
            )
        return score


def missing_columns(header: tuple[str, ...]) -> list[str]:
    names = set(map(column_name, header))
    return [name for name in _needed(names) if name not in names]


@lru_cache(64)
def read_header(header: tuple[str, ...]) -> Columns:
    if missing := missing_columns(header):
        raise ValueError(f"it has no {' or '.join(missing)}.")
    names = [column_name(cell) for cell in header]
    needed = _needed(set(names))
    read = {name: names.index(name) for name in (*needed, *OPTIONAL) if name in names}
    if twice := [name for name in read if names.count(name) > 1]:
        raise ValueError(f"there are two columns called {twice[0]}.")
    unread = {
        place: cell.strip() or f"(column {place + 1})"
        for place, cell in enumerate(header)
        if names[place] not in read
    }
    like_a_count = (
        [] if "count" in read else [p for p in unread if LIKE_A_COUNT.fullmatch(names[p])]
    )
    return Columns((needed[0], needed[1]), read, unread, like_a_count)


def _needed(names: set[str]) -> tuple[str, ...]:
    players = max(PLAYERS, key=lambda pair: len(names.intersection(pair)))
    has_flags = "winner" not in names and not names.isdisjoint(FLAGS)
    return (*players, *(FLAGS if has_flags else ["winner"]))


@lru_cache(2**14)
def column_name(cell: str) -> str:
    bare = re.sub(r"[\W_]", "", cell.casefold())
    return _KNOWN.get(bare, bare)


@lru_cache(2**14)
def name_key(name: str) -> str:
    """Without its case and its width. NFKC on all of it would also make one player of x² and x2."""
    narrow = re.sub("[\uff00-\uffef]+", lambda run: unicodedata.normalize("NFKC", run[0]), name)
    return narrow.casefold()
