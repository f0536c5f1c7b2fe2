"""What a cross-play's folder shows. It is read from the logs alone, as `rate` reads them."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.base.usage import Known, UsageTotal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.files.crossplay_folder import Manifest, Member
from pokeladder.files.logged_results import read_results
from pokeladder.files.rated_tables import Row, choose_anchor, rating_rows
from pokeladder.files.result_tables import Table
from pokeladder.ladder.results.latency import Histogram, add_latencies, percentile
from pokeladder.rating.means import bounded_mean
from pokeladder.terminal.console import progress

MOST_MODELS = 5


@dataclass(frozen=True, slots=True)
class Pair:
    """From the side of `a`. A draw is half a win in the rate."""

    a: str
    b: str
    wins: int
    losses: int
    draws: int
    win_rate: float
    low: float
    high: float

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws


@dataclass(frozen=True, slots=True)
class Figures:
    """One agent's. None is unknown, and a coverage below 1 makes its figure a lower bound."""

    name: str
    version: str | None
    source: str | None
    models: list[str]
    cost_usd: float | None
    cost_per_game_usd: float | None
    cost_coverage: float | None
    tokens_per_game: float | None
    tokens_coverage: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    autopilots: int
    forfeits: int


@dataclass(frozen=True, slots=True)
class Summary:
    manifest: Manifest
    anchor: str
    ratings: list[Row]
    # In the order of the ratings.
    agents: list[Figures]
    pairs: list[Pair]
    # What was asked of the last run, and whether its cap stopped it.
    precision: float | None
    met_the_cap: bool

    @property
    def games(self) -> int:
        return sum(pair.games for pair in self.pairs)

    def matrix(self) -> list[list[float | None]]:
        """Each row's win rate against each column, in the order of the ratings."""
        rates = {(p.a, p.b): p.win_rate for p in self.pairs}
        rates |= {(p.b, p.a): 1 - p.win_rate for p in self.pairs}
        return [[rates.get((a.name, b.name)) for b in self.agents] for a in self.agents]

    def document(self) -> dict[str, object]:
        manifest = self.manifest
        return {
            "games": self.games,
            "anchor": self.anchor,
            "ratings": self.ratings,
            "pairs": [*map(asdict, self.pairs)],
            "agents": [*map(asdict, self.agents)],
            "seed": manifest.seed,
            "rules": asdict(manifest.rules),
            "fingerprint": manifest.rules.fingerprint,
            "releases": manifest.releases,
            "met_the_cap": self.met_the_cap,
        }


@dataclass
class _Account:
    usage: UsageTotal = field(default_factory=UsageTotal)
    latencies: Histogram = field(default_factory=dict)
    models: Counter[str] = field(default_factory=Counter)
    autopilots: int = 0
    forfeits: int = 0

    def add(self, log: GameLog, side: str) -> None:
        asked = log.asked(side)
        self.usage += UsageTotal.of(decision.usage for decision in asked)
        add_latencies(self.latencies, (decision.latency_ms for decision in asked))
        self.models.update(d.usage.model for d in asked if d.usage and d.usage.model)
        self.autopilots += sum(decision.source == "autopilot" for decision in asked)
        self.forfeits += log.has_forfeited(side)

    def figures(self, row: Row, member: Member | None) -> Figures:
        cost, tokens = self.usage.cost, self.usage.token_count
        if member and member.is_free:
            cost = tokens = Known(0, 1)
        return Figures(
            *(row["name"], member.version if member else None, member.source if member else None),
            [model for model, _ in self.models.most_common(MOST_MODELS)],
            *(cost.amount, cost.per(row["games"]), cost.coverage),
            *(tokens.per(row["games"]), tokens.coverage),
            *(percentile(self.latencies, 0.5), percentile(self.latencies, 0.95)),
            *(self.autopilots, self.forfeits),
        )


def summarise(
    folder: Path, manifest: Manifest, precision: float | None = None, met_the_cap: bool = False
) -> Summary:
    accounts = defaultdict[str, _Account](_Account)

    def on_log(log: GameLog) -> None:
        for side, player in zip(SIDES, log.players, strict=False):
            accounts[entrant_label(player.name, player.version)].add(log, side)
        bar.update()

    with progress(None, "log") as bar:
        table = read_results(folder, on_log).table
    anchor = choose_anchor(table, None, manifest.anchor) if table.scores else manifest.anchor
    rows = rating_rows(table, anchor) if table.scores else []
    members = {member.label: member for member in manifest.agents}
    agents = [accounts[row["name"]].figures(row, members.get(row["name"])) for row in rows]
    return Summary(manifest, anchor, rows, agents, _pairs(table), precision, met_the_cap)


def _pairs(table: Table) -> list[Pair]:
    deals = defaultdict[tuple[str, str], dict[int, list[float]]](dict)
    rows = zip(table.players, table.opponents, table.scores, table.matches, strict=True)
    for one, other, score, match in rows:
        a, b = sorted((one, other))
        deals[a, b].setdefault(match, []).append(score if a == one else 1 - score)
    pairs = []
    for (a, b), matches in sorted(deals.items()):
        scores = [score for match in matches.values() for score in match]
        # The deal is the unit, since its two games go together.
        rate, mean = fmean(scores), bounded_mean([*map(fmean, matches.values())], 0, 1)
        counts = scores.count(1), scores.count(0), scores.count(0.5)
        pairs.append(Pair(a, b, *counts, rate, min(mean.low, rate), max(mean.high, rate)))
    return pairs
