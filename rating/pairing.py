"""Whom to pair next: the match that takes most variance out of the gaps that people read.

A match between i and j adds information w along u = e_i - e_j, which takes
(C u)(C u)' w / (1 + w u'C u) from the covariance C. The gaps that count are those between
neighbours, until each is known as well as the target asks, and far behind them the gaps to the
anchor, which are what intervals show and which take over when the neighbours are settled.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pokeladder.rating.bradley_terry import POINTS_PER_LOG, Fit
from pokeladder.rating.graph import gap_variances
from pokeladder.rating.intervals import Z_95
from pokeladder.rating.results import Floats, Indexes, Name

GAMES = 2
ORDERS_DRAWN = 600
ANCHOR_WEIGHT = 0.04
NEAREST_OPPONENTS = 40
# Somebody else's money is spent only on a match that tells this many times more than a free one.
PAID_HANDICAP = 3.0
SLOW_HANDICAP = 1.25
# An opponent is good enough if it tells this share of what the best one would.
PATIENCE = 0.85
LONGEST_FORECAST_MATCHES = 50_000
# An agent's queue is this many times its games at once, so that it never waits for a plan.
QUEUE_DEPTH = 2
# What a player's match is worth, in matches between two quick bots; and what a slow bot's takes.
PAID_WORTH, FREE_WORTH, SLOW_EFFORT = 2000, 100, 20
# Matches between quick bots are planned this many at a time, and forecast in larger steps.
CALIBRATION_STEP, FORECAST_STEP = 8, 200


@dataclass(frozen=True, slots=True)
class Seat:
    """What a player can take on. One that cannot play at all has no seat."""

    # The ±N of its interval now.
    margin: float
    # How many more matches it may be given now, and how many of those it may ask for itself.
    room: float
    appetite: int
    paid: bool = False
    # How many of its unplayed matches may be against one opponent, if both have such a limit.
    share: float = np.inf
    # It costs nobody money, but takes much of the machine.
    slow: bool = False
    # Two players of one account never meet.
    account: int | None = None


def entrants_seat(
    margin: float, games: int, games_at_once: int, in_hand: int, matches_left: float, paid: bool
) -> Seat:
    # No more than half as many again as it has played, so that the pairing can learn as it goes.
    depth = min(QUEUE_DEPTH * games_at_once, 1 + games // 4)
    room = int(max(min(depth - in_hand, matches_left), 0))
    # One slow opponent must not take all of its places.
    return Seat(margin, room, room, paid, share=max(1, depth // (2 * QUEUE_DEPTH)))


class _Outlook(Generic[Name]):
    """The covariance as it will be when the matches given to `expect` have been played.

    It takes games as independent. Widths are only compared, so the correlation cancels.
    """

    def __init__(
        self, fit: Fit[Name], target: float, wanting: list[int], unranked: Collection[Name]
    ) -> None:
        self._fit = fit
        self._covariance = fit.plain_covariance.copy()
        self._wanting = wanting
        self._unranked = np.array([name in unranked for name in fit.names])
        self._target = target

    @cached_property
    def _neighbours(self) -> Floats:
        return _neighbours(self._fit, self._target, self._unranked)

    def expect(self, player: int, opponent: int, matches: float = 1) -> None:
        weight = self._weights(player, np.array([opponent]), matches)[0]
        moved = self._covariance[player] - self._covariance[opponent]
        self._covariance -= np.outer(weight * moved, moved)

    def expect_many(self, matches: Floats) -> None:
        """`matches` counts them for each pair, both ways round. (C^-1 + L)^-1 = (I + C L)^-1 C."""
        one, other = np.nonzero(matches)
        added = np.zeros(matches.shape)
        added[one, other] = -matches[one, other] * self._information(one, other)
        np.fill_diagonal(added, -added.sum(axis=1))
        stretch = np.eye(len(added)) + self._covariance @ added
        self._covariance = np.asarray(np.linalg.solve(stretch, self._covariance), float)

    def narrowing(self, player: int) -> float:
        """What its interval's width will be multiplied by."""
        now = self._fit.plain_covariance[player, player]
        return float(np.sqrt(max(self._covariance[player, player], 0) / now)) if now else 1.0

    def candidates(self, player: int, opponents: Indexes) -> Indexes:
        """The nearest, and the unranked, who are always there to be played."""
        distances = np.abs(self._fit.strengths[opponents] - self._fit.strengths[player])
        near = np.argsort(np.argsort(distances, kind="stable")) <= NEAREST_OPPONENTS
        return np.asarray(opponents[near | self._unranked[opponents]])

    def gains(self, player: int, opponents: Indexes) -> Floats:
        moved = self._covariance[player] - self._covariance[opponents]
        gains = (moved @ self._neighbours * moved).sum(axis=1)
        gains += ANCHOR_WEIGHT * (moved[:, self._wanting] ** 2).mean(axis=1)
        return np.asarray(gains * self._weights(player, opponents, 1))

    def savings(self, one: Indexes, other: Indexes, players: Indexes) -> Floats:
        """A row for each pair: the even matches of its own that their match saves each player."""
        known = self._covariance[:, players]
        gains = (known[one] - known[other]) ** 2 * self._weights(one, other, 1)[:, None]
        return np.asarray(gains / (GAMES / 4 * self._covariance[players, players] ** 2))

    def _weights(self, player: Indexes | int, opponents: Indexes, matches: float) -> Floats:
        information = matches * self._information(player, opponents)
        variances = gap_variances(self._covariance, player, opponents)
        return np.asarray(information / (1 + information * variances))

    def _information(self, one: Indexes | int, other: Indexes) -> Floats:
        # An uncertain gap is likely to be less even, or less lopsided, than it looks.
        softening = 1 / np.sqrt(1 + np.pi * gap_variances(self._covariance, one, other) / 8)
        gaps = softening * (self._fit.strengths[one] - self._fit.strengths[other])
        return np.asarray(GAMES * softening * expit(gaps) * expit(-gaps))


def _neighbours(fit: Fit[Name], target: float, unranked: NDArray[np.bool_]) -> Floats:
    """K, for which x'Kx sums the squared gaps between neighbours not yet known to ±`target`.

    The order is itself uncertain, so it is drawn many times. A pair weighs more if it takes a large
    error to make them neighbours, since that is when the board would mislead.
    """
    size = len(fit.names)
    ranked = np.flatnonzero(~unranked)
    root = np.linalg.cholesky(
        fit.plain_covariance[np.ix_(ranked, ranked)] + 1e-9 * np.eye(len(ranked))
    )
    errors = np.random.default_rng(0).normal(size=(ORDERS_DRAWN, len(ranked))) @ root.T
    orders = np.argsort(fit.strengths[ranked] + errors)
    one, other = ranked[orders[:, 1:]], ranked[orders[:, :-1]]
    variances = gap_variances(fit.plain_covariance, one, other)
    weights = np.diff(np.take_along_axis(errors, orders, 1)) ** 2 / variances / ORDERS_DRAWN
    weights *= Z_95 * POINTS_PER_LOG * np.sqrt(gap_variances(fit.covariance, one, other)) > target
    nearness = np.bincount((one * size + other).ravel(), weights.ravel(), size**2).reshape(
        size, size
    )
    return np.asarray(
        np.diag(nearness.sum(axis=0) + nearness.sum(axis=1)) - nearness - nearness.T, float
    )


def _counted(fit: Fit[Name], matches: Iterable[tuple[Name, Name]]) -> Floats:
    counts = np.zeros((len(fit.names), len(fit.names)))
    for first, second in matches:
        if first in fit.index and second in fit.index:
            counts[fit.index[first], fit.index[second]] += 1
    return counts + counts.T


def plan(
    fit: Fit[Name],
    seats: Mapping[Name, Seat],
    unplayed: Iterable[tuple[Name, Name]],
    target: float,
    unranked: Collection[Name] = (),
) -> Iterator[tuple[Name, Name]]:
    """New matches. Those who want one take turns, the least certain first, until each is out of
    room or is expected to reach ±`target` with the matches that it already has."""
    seated = {fit.index[name]: seat for name, seat in seats.items() if name in fit.index}
    wanting = [player for player, seat in seated.items() if seat.margin > target]
    wanting = [player for player in wanting if fit.names[player] not in unranked]
    outlook, size = _Outlook(fit, target, wanting, unranked), len(fit.names)
    room, share, price = np.zeros(size), np.zeros(size), np.ones(size)
    for player, seat in seated.items():
        room[player], share[player] = seat.room, seat.share
        price[player] = PAID_HANDICAP if seat.paid else SLOW_HANDICAP if seat.slow else 1
    waiting, seated_places = _counted(fit, unplayed), np.fromiter(seated, np.intp)
    accounts = np.array([seat.account for seat in seated.values()])
    outlook.expect_many(waiting)
    least_certain_first = sorted(wanting, key=lambda player: -seated[player].margin)
    turns = deque((player, seated[player].appetite) for player in least_certain_first)
    while turns:
        player, appetite = turns.popleft()
        expected_margin = seated[player].margin * outlook.narrowing(player)
        if min(appetite, room[player]) < 1 or expected_margin <= target:
            continue
        account = seated[player].account
        rivals = seated_places if account is None else seated_places[accounts != account]
        if not len(near := outlook.candidates(player, rivals)):
            continue
        values = outlook.gains(player, near) / price[near]
        limits = np.where(np.isinf(share), np.inf, share[player])
        free_now = ((room >= 1) & (waiting[player] < limits))[near]
        # With a match in hand it can wait for a better opponent; with none it takes what there is.
        least = PATIENCE * values.max() if waiting[player].any() else 0
        if (values * free_now).max() > least:
            opponent = int(near[np.argmax(values * free_now)])
            outlook.expect(player, opponent)
            waiting[[player, opponent], [opponent, player]] += 1
            room[[player, opponent]] -= 1
            turns.append((player, appetite - 1))
            yield fit.names[player], fit.names[opponent]


def calibrate(
    fit: Fit[Name],
    bots: Mapping[Name, Seat],
    wanting: Mapping[Name, bool],
    unplayed: Iterable[tuple[Name, Name]],
) -> Iterator[tuple[Name, Name]]:
    """Matches between `bots`, while they save enough games of one in `wanting` (whether it pays).

    A player's rating is no surer than its opponents', and theirs can be sharpened for nothing.
    """
    outlook = _Outlook(fit, 0, [], bots)
    outlook.expect_many(_counted(fit, unplayed))
    for one, other in _calibration(fit, outlook, bots, wanting, CALIBRATION_STEP):
        yield fit.names[one], fit.names[other]


def _calibration(
    fit: Fit[Name],
    outlook: _Outlook[Name],
    bots: Mapping[Name, Seat],
    wanting: Mapping[Name, bool],
    step: int,
) -> Iterator[tuple[int, int]]:
    seated = {fit.index[name]: seat for name, seat in bots.items() if name in fit.index}
    # Only those that have met another bot: the others' first matches are still on their way.
    met = np.array([fit.pairs.one, fit.pairs.other])
    places = np.unique(met[:, np.isin(met, list(seated)).all(axis=0)])
    names = [name for name in wanting if fit.index.get(name, fit.anchor) != fit.anchor]
    if not names or not len(places):
        return
    players = np.array([fit.index[name] for name in names], np.intp)
    worths = np.array([PAID_WORTH if wanting[name] else FREE_WORTH for name in names])
    room = np.array([seated[place].room for place in places], float)
    slow = np.array([seated[place].slow for place in places])
    pairs = np.array(np.triu_indices(len(places), 1))
    efforts = np.maximum(SLOW_EFFORT * slow[pairs].sum(axis=0), 1)
    while True:
        values = (outlook.savings(places[pairs[0]], places[pairs[1]], players) * worths).max(
            axis=1
        ) / efforts
        values *= room[pairs].min(axis=0) >= 1
        if values.max() < 1:
            return
        best = pairs[:, values.argmax()]
        matches, (one, other) = int(min(step, *room[best])), places[best].tolist()
        outlook.expect(one, other, matches)
        room[best] -= matches
        yield from [(one, other)] * matches


def matches_to_target(
    fit: Fit[Name],
    name: Name,
    margin: float,
    opponents: Mapping[Name, bool],
    target: float,
    unranked: Collection[Name] = (),
    first: Sequence[Name] = (),
    paid: bool = False,
    slow: Collection[Name] = (),
) -> int | None:
    """If it alone plays on, as `plan` would have it, against `opponents` (whether each is paid).

    It meets those in `first` first, and the unranked are calibrated for it. None if there is
    no end in sight.
    """
    player = fit.index[name]
    outlook = _Outlook(fit, target, [player], unranked)
    usable = [other for other in opponents if other in fit.index and other != name]
    places = np.array([fit.index[other] for other in usable], np.intp)
    places = outlook.candidates(player, places)
    prices = np.array([PAID_HANDICAP if opponents[fit.names[other]] else 1 for other in places])
    for other in first:
        if other in fit.index:
            outlook.expect(player, fit.index[other])
    matches = len(first)
    bots = {bot: Seat(0, np.inf, 0, slow=bot in slow) for bot in usable if bot in unranked}
    while margin * outlook.narrowing(player) > target:
        if not usable or matches > LONGEST_FORECAST_MATCHES:
            return None
        batch = 1 + matches // 8
        opponent = int(places[np.argmax(outlook.gains(player, places) / prices)])
        outlook.expect(player, opponent, batch)
        matches += batch
        deque(_calibration(fit, outlook, bots, {name: paid}, min(FORECAST_STEP, 4 * matches)), 0)
    return matches
