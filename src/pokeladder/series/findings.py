"""What an experiment's games show. The unit is the deal, since its two games go together."""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.log import GameLog
from pokeladder.rating.means import bounded_mean

# By mode, each deal's two games: the team is p1 in the first and p2 in the second.
Games = dict[str, list[tuple[GameLog, GameLog]]]


@dataclass(frozen=True, slots=True)
class ModeResult:
    mode: str
    games: int
    win_rate: float
    low: float
    high: float
    messages_per_game: float
    autopilots: int
    # None is unknown.
    tokens_per_game: float | None
    cost_per_game_usd: float | None
    # The share of its decisions that came with each. Below 1, the figure is a lower bound.
    tokens_coverage: float | None
    cost_coverage: float | None


@dataclass(frozen=True, slots=True)
class Difference:
    """`mode`'s win rate less `other`'s, on the same deals."""

    mode: str
    other: str
    difference: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Findings:
    team: str
    opponent: str
    seed: str
    deals: int
    modes: list[ModeResult]
    differences: list[Difference]

    def __str__(self) -> str:
        lines = [
            f"{self.team} against {self.opponent}: {self.deals} deal{'s' * (self.deals > 1)} "
            f"from both sides (seed {self.seed!r})",
            f"\n{'mode':<12}{'win rate':>9}{'95% interval':>17}{'tokens':>11}{'dollars':>9}"
            f"{'messages':>10}  (a battle)",
        ]
        for row in self.modes:
            tokens = "unknown" if row.tokens_per_game is None else f"{row.tokens_per_game:,.0f}"
            tokens = "≥" * (0 < (row.tokens_coverage or 0) < 1) + tokens
            cost = "unknown" if row.cost_per_game_usd is None else f"{row.cost_per_game_usd:.4f}"
            cost = "≥" * (row.cost_coverage is not None and row.cost_coverage < 1) + cost
            lines.append(
                f"{row.mode:<12}{row.win_rate:>9.1%}{f'{row.low:.1%} to {row.high:.1%}':>17}"
                f"{tokens:>11}{cost:>9}{row.messages_per_game:>10.1f}"
                + f"  {row.autopilots} autopilots in all"
                * bool(row.autopilots)
            )
        lines += ["\nPaired differences, in percentage points:"] if self.differences else []
        lines += [
            f"{f'{d.mode} - {d.other}':<22}{100 * d.difference:>+6.1f}"
            f"  ({100 * d.low:+.1f} to {100 * d.high:+.1f})"
            for d in self.differences
        ]
        return "\n".join(lines)


def findings(team: str, opponent: str, seed: str, games: Games, bot: str | None) -> Findings:
    """`bot` is the name of a partner that is one, whose decisions use nothing."""
    scores = {
        mode: [fmean(map(GameLog.points_for, deal, SIDES)) for deal in deals]
        for mode, deals in games.items()
    }
    differences = []
    for mode, other in combinations(games, 2):
        gaps = [a - b for a, b in zip(scores[mode], scores[other], strict=True)]
        gap = bounded_mean(gaps, -1, 1)
        differences.append(Difference(mode, other, gap.value, gap.low, gap.high))
    modes = [_result(mode, games[mode], scores[mode], bot) for mode in games]
    return Findings(team, opponent, seed, modes[0].games // 2, modes, differences)


def _result(
    mode: str, deals: list[tuple[GameLog, GameLog]], scores: list[float], bot: str | None
) -> ModeResult:
    played = [(log, side) for deal in deals for log, side in zip(deal, SIDES, strict=True)]
    decisions = [
        decision
        for log, side in played
        for decision in log.asked(side)
        if decision.side == side or log.players[-1 if side == "p2" else -2].name != bot
    ]
    usages = [decision.usage for decision in decisions if decision.usage]
    tokens = [usage.tokens for usage in usages if usage.tokens is not None]
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    whole_costs = sum(u.cost_usd is not None and not u.unreported_usd for u in usages)
    messages = sum(team_of(message.side) == side for log, side in played for message in log.talk)
    rate, games = bounded_mean(scores, 0, 1), len(played)
    return ModeResult(
        *(mode, games, rate.value, rate.low, rate.high),
        messages_per_game=messages / games,
        autopilots=sum(decision.source == "autopilot" for decision in decisions),
        tokens_per_game=sum(tokens) / games if tokens else None,
        cost_per_game_usd=sum(costs) / games if costs else None,
        tokens_coverage=len(tokens) / len(decisions) if tokens else None,
        cost_coverage=whole_costs / len(decisions) if costs else None,
    )
