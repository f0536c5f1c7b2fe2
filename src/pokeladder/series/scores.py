"""What a command's unrated games came to."""

from dataclasses import dataclass, field

from pokeladder.series.games import PlayedGame


@dataclass
class Score:
    name: str
    games: int = 0
    wins: int = 0
    autopilots: int = 0
    forfeits: int = 0
    last_fault: str | None = None
    # None is unknown.
    cost_usd: float | None = None
    tokens: int | None = None


@dataclass
class Tally:
    format: str
    seed: str
    games: int = 0
    draws: int = 0
    players: list[Score] = field(default_factory=list)

    @property
    def cost_usd(self) -> float | None:
        """What was reported; None if nothing was."""
        costs = [score.cost_usd for score in self.players if score.cost_usd is not None]
        return sum(costs) if costs else None

    def count(self, game: PlayedGame, players: tuple[int, int] = (0, 1)) -> None:
        log = game.log
        self.games += 1
        self.draws += log.winner is None
        for player, side in zip(players, game.sides, strict=True):
            score, decisions = self.players[player], log.asked(side)
            score.games += 1
            score.wins += log.winner == side
            score.autopilots += sum(decision.source == "autopilot" for decision in decisions)
            score.forfeits += log.has_forfeited(side)
            score.last_fault = game.faults.get(side, score.last_fault)
            for usage in (decision.usage for decision in decisions if decision.usage):
                if usage.cost_usd is not None:
                    score.cost_usd = (score.cost_usd or 0) + usage.cost_usd
                if usage.tokens is not None:
                    score.tokens = (score.tokens or 0) + usage.tokens

    def __str__(self) -> str:
        lines = [f"{self.games} games of {self.format}, {self.draws} drawn (seed {self.seed!r})"]
        width = max(len(score.name) for score in self.players)
        for score in self.players:
            share = score.wins / (score.games or 1)
            line = f"  {score.name:<{width}}  {score.wins:>4} wins  {share:>6.1%}"
            if score.tokens:
                line += f"  {score.tokens:,} tokens"
            if score.cost_usd:
                line += f"  ${score.cost_usd:,.4f}"
            if score.last_fault:
                line += f"  {score.autopilots} autopilots, {score.forfeits} forfeits"
                line += f"\n    Last fault: {score.last_fault}"
            lines.append(line)
        return "\n".join(lines)
