"""What a command's unrated games came to."""

from dataclasses import dataclass, field
from typing import Any

from pokeladder.battle.base.usage import UsageTotal
from pokeladder.series.games import PlayedGame
from pokeladder.terminal.agent_arguments import Contender
from pokeladder.terminal.console import table


@dataclass
class Score:
    contender: Contender
    games: int = 0
    wins: int = 0
    autopilots: int = 0
    forfeits: int = 0
    last_fault: str | None = None
    usage: UsageTotal = field(default_factory=UsageTotal)

    def document(self, bots_cost: float | None) -> dict[str, Any]:
        counts = ("games", "wins", "autopilots", "forfeits", "last_fault")
        cost, tokens = self.usage.cost, self.usage.token_count
        return {
            "name": self.contender.name,
            **{name: getattr(self, name) for name in counts},
            "cost_usd": bots_cost if self.contender.is_instant else cost.amount,
            "cost_coverage": cost.coverage,
            "tokens": tokens.amount,
            "tokens_coverage": tokens.coverage,
        }

    def row(self) -> list[str]:
        usage, faults = self.usage, f"{self.autopilots} autopilots, {self.forfeits} forfeits"
        return [
            *(self.contender.name, f"{self.wins} wins", f"{self.wins / (self.games or 1):.1%}"),
            usage.token_count.shown("{:,.0f} tokens") if usage.tokens else "",
            usage.cost.shown("${:,.4f}") if usage.cost_usd else "",
            faults if self.last_fault else "",
        ]


class Tally:
    def __init__(self, format_id: str, seed: str, contenders: list[Contender]) -> None:
        self.format, self.seed, self.players = format_id, seed, list(map(Score, contenders))
        self.games = self.draws = 0
        # With it, `games` counts sets.
        self.best_of: int | None = None

    @property
    def usage(self) -> UsageTotal:
        return sum((score.usage for score in self.players), UsageTotal())

    def count(self, game: PlayedGame, players: tuple[int, int] = (0, 1)) -> None:
        winner = game.result.winner
        self.best_of = game.log.rules.best_of
        self.games += 1
        self.draws += winner is None
        for player, side in zip(players, game.sides, strict=True):
            score = self.players[player]
            score.games += 1
            score.wins += winner == side
            score.last_fault = game.faults.get(side, score.last_fault)
            for log in game.logs:
                score.autopilots += sum(d.source == "autopilot" for d in log.asked(side))
                score.forfeits += log.has_forfeited(side)
                score.usage += score.contender.usage(log, side)

    def document(self, bots_cost: float | None = None) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("format", "seed", "games", "draws")}
        counts |= {"best_of": self.best_of} if self.best_of else {}
        return counts | {"players": [score.document(bots_cost) for score in self.players]}

    def __str__(self) -> str:
        units = f"best-of-{self.best_of} sets" if self.best_of else "games"
        lines = [
            f"{self.games} {units} of {self.format}, {self.draws} drawn (seed {self.seed!r})",
            table([score.row() for score in self.players], "lrrrrl"),
            *(
                f"Last fault of {s.contender.name}: {s.last_fault}"
                for s in self.players
                if s.last_fault
            ),
        ]
        return "\n".join(lines)
