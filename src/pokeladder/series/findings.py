"""What an experiment's games show. The unit is the deal, since its two games go together."""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.base.usage import Known, UsageTotal
from pokeladder.battle.play.log import GameLog
from pokeladder.rating.means import bounded_mean
from pokeladder.terminal.agent_arguments import Contender
from pokeladder.terminal.console import table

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
        modes = [
            [
                *(row.mode, f"{row.win_rate:.1%}", f"{row.low:.1%} to {row.high:.1%}"),
                Known(row.tokens_per_game, row.tokens_coverage).shown("{:,.0f}"),
                Known(row.cost_per_game_usd, row.cost_coverage).shown("{:.4f}"),
                f"{row.messages_per_game:.1f}",
                f"{row.autopilots} autopilots in all" * bool(row.autopilots),
            ]
            for row in self.modes
        ]
        gaps = [
            [
                f"{d.mode} - {d.other}",
                f"{100 * d.difference:+.1f}",
                f"({100 * d.low:+.1f} to {100 * d.high:+.1f})",
            ]
            for d in self.differences
        ]
        headers = [
            "mode",
            "win rate",
            "95% interval",
            "tokens",
            "dollars",
            "messages",
            "(a battle)",
        ]
        parts = [
            f"{self.team} against {self.opponent}: {self.deals} deal{'s' * (self.deals > 1)} "
            f"from both sides (seed {self.seed!r})",
            table(modes, "lrrrrrl", headers),
            f"Paired differences, in percentage points:\n{table(gaps, 'lrl')}" * bool(gaps),
        ]
        return "\n\n".join(filter(None, parts))


def findings(
    team: str, opponent: str, seed: str, games: Games, teams: dict[str, Contender]
) -> Findings:
    """`teams` is by mode."""
    scores = {
        mode: [fmean(map(GameLog.points_for, deal, SIDES)) for deal in deals]
        for mode, deals in games.items()
    }
    differences = []
    for mode, other in combinations(games, 2):
        gaps = [a - b for a, b in zip(scores[mode], scores[other], strict=True)]
        gap = bounded_mean(gaps, -1, 1)
        differences.append(Difference(mode, other, gap.value, gap.low, gap.high))
    modes = [_result(mode, games[mode], scores[mode], teams[mode]) for mode in games]
    return Findings(team, opponent, seed, modes[0].games // 2, modes, differences)


def _result(
    mode: str, deals: list[tuple[GameLog, GameLog]], scores: list[float], team: Contender
) -> ModeResult:
    played = [(log, side) for deal in deals for log, side in zip(deal, SIDES, strict=True)]
    usage = sum((team.usage(log, side) for log, side in played), UsageTotal())
    messages = sum(team_of(message.side) == side for log, side in played for message in log.talk)
    rate, games = bounded_mean(scores, 0, 1), len(played)
    return ModeResult(
        *(mode, games, rate.value, rate.low, rate.high),
        messages_per_game=messages / games,
        autopilots=sum(d.source == "autopilot" for log, side in played for d in log.asked(side)),
        tokens_per_game=usage.token_count.per(games),
        cost_per_game_usd=usage.cost.per(games),
        tokens_coverage=usage.token_count.coverage,
        cost_coverage=usage.cost.coverage,
    )
