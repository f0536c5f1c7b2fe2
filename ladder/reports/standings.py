"""The leaderboard's rows, for the pages and the API alike. They come from running totals alone."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.rules.talk import Mode
from pokeladder.bots.reference import RUNGS
from pokeladder.ladder.models import Ladder
from pokeladder.ladder.results.latency import percentile
from pokeladder.ladder.scheduling.progress import Progress, Stop, progress
from pokeladder.rating.intervals import is_provisional

# No account can have this name.
DELETED_ACCOUNT = "(deleted)"


@dataclass(frozen=True, slots=True)
class Standing:
    """What is unknown or does not apply is None."""

    id: int
    name: str
    version: str | None
    # Of an agent whose model we call ourselves.
    model: str | None
    harness: str | None
    reference: bool
    superseded: bool
    retired: bool
    anchor: bool
    rank: int | None
    rank_best: int | None
    rank_worst: int | None
    rating: float | None
    low: float | None
    high: float | None
    provisional: bool | None
    games: int
    stopped: Stop | None
    win_rate: float | None
    cost_per_game_usd: float | None
    cost_source: Literal["metered", "self-reported", "unknown"] | None
    # The share of its decisions that came with a cost; below 1, the cost is a lower bound.
    cost_coverage: float | None
    tokens_per_game: float | None
    tokens_coverage: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    autopilot_rate: float | None
    model_decision_rate: float | None
    # The share of its decisions that would have fitted the tournament clock.
    tournament_clock_rate: float | None
    # In 2v2.
    talk: Mode | None
    partner: str | None
    # The account's name; None for the operator's agents.
    owner: str | None
    # Its begun matches that wait for it.
    held: int
    # How many its agent has entered on this ladder.
    versions: int
    # Its results against the reference bots disagree with the rest.
    flagged: bool
    # Why the operator has taken its games out of the fit.
    excluded: str | None
    # A reference bot that only fills a gap between the others.
    rung: bool


def standings(ladder: Ladder, entrants: dict[int, Progress] | None = None) -> list[Standing]:
    """Best first, then the unrated. Equal ratings share a rank; bots and old versions hold none."""
    everyone = (entrants or progress(ladder)).values()
    versions = Counter(one.entrant.agent_id for one in everyone)
    rows = [_standing(one, ladder, versions[one.entrant.agent_id]) for one in everyone]
    rows.sort(key=lambda row: (row.rating is None, -round(row.rating or 0, 4), row.id))
    ranks: dict[float, int] = {}
    place = 0
    for index, row in enumerate(rows):
        if row.rating is not None and not row.reference and not row.superseded:
            place += 1
            rows[index] = replace(row, rank=ranks.setdefault(round(row.rating, 4), place))
    return rows


def unfolded(rows: list[Standing], kept: int | None = None) -> list[Standing]:
    """Without the rungs, unless one is the anchor or is the entrant `kept`."""
    return [row for row in rows if not row.rung or row.anchor or row.id == kept]


def _standing(progress: Progress, ladder: Ladder, versions: int) -> Standing:
    entrant = progress.entrant
    reference, backend = entrant.agent.is_reference, entrant.backend
    partner, partners = entrant.agent.partner, entrant.partner_backend
    metered = (
        backend
        and backend.metered
        and (not partner or partner.bot or (partners and partners.metered))
    )
    source: Literal["metered", "self-reported"] = "metered" if metered else "self-reported"
    usage = UsageTotal() if reference else entrant.usage
    cost, tokens = usage.cost, usage.token_count
    low, high, owner = entrant.low, entrant.high, entrant.agent.owner
    return Standing(
        id=entrant.pk,
        name=entrant.agent.name,
        version=entrant.version or None,
        model=backend.settings["model"] if backend else None,
        harness=backend.harness if backend else None,
        reference=reference,
        rung=reference and entrant.agent.bot in RUNGS,
        superseded=entrant.superseded,
        retired=entrant.retired,
        anchor=entrant.pk == ladder.anchor_id,
        rank=None,
        rank_best=entrant.rank_best,
        rank_worst=entrant.rank_worst,
        rating=entrant.rating,
        low=low,
        high=high,
        provisional=None
        if low is None or high is None
        else progress.held > 0 or is_provisional(low, high),
        games=entrant.games,
        stopped=progress.stopped,
        win_rate=_ratio(entrant.wins + entrant.draws / 2, entrant.games),
        cost_per_game_usd=cost.per(entrant.games),
        cost_source=None if reference else "unknown" if cost.amount is None else source,
        cost_coverage=cost.coverage,
        tokens_per_game=tokens.per(entrant.games),
        tokens_coverage=tokens.coverage,
        latency_p50_ms=percentile(entrant.latencies, 0.5),
        latency_p95_ms=percentile(entrant.latencies, 0.95),
        autopilot_rate=None if reference else _ratio(entrant.autopilots, entrant.decisions),
        model_decision_rate=_ratio(entrant.model_decisions, entrant.decisions) if backend else None,
        tournament_clock_rate=_ratio(entrant.timely_decisions, entrant.decisions),
        talk=entrant.agent.mode if ladder.format == TWO_AGAINST_TWO else None,
        partner=partner.name if partner else None,
        owner=owner.username if owner else DELETED_ACCOUNT if entrant.agent.proof else None,
        held=progress.held,
        versions=versions,
        flagged=entrant.flagged,
        excluded=entrant.excluded or None,
    )


def _ratio(amount: float, count: int) -> float | None:
    return amount / count if count else None
