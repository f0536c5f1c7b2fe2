"""A cross-play's two tables and its methods, as plain text for each kind of file to escape."""

from dataclasses import dataclass
from math import ceil, log10

from pokeladder.battle.base.usage import Known
from pokeladder.battle.rules.rules import Rules
from pokeladder.files.rated_tables import Row
from pokeladder.rating.intervals import margin
from pokeladder.series.crossplay.summary import Figures, Summary


@dataclass(frozen=True, slots=True)
class Sheet:
    """Its first column is the agent's number, its second the name, and the rest are figures."""

    label: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    @property
    def align(self) -> str:
        return "rl" + "r" * (len(self.header) - 2)


def sheets(summary: Summary) -> list[Sheet]:
    unit, agents = summary.manifest.rules.unit, summary.agents
    numbered = [[str(number), agent.name] for number, agent in enumerate(agents, 1)]
    ratings = Sheet(
        "ratings",
        f"Ratings in {summary.manifest.rules.format}, with {summary.anchor} held at 1500. "
        "Latency is for one decision: the median and the 95th percentile.",
        [
            "",
            "Agent",
            "Rating",
            "95% interval",
            f"{unit.title()}s",
            f"USD/{unit}",
            "p50 ms",
            "p95 ms",
        ],
        [
            [*start, *_rating(row, summary.anchor), str(row["games"]), *_costs(agent)]
            for start, row, agent in zip(numbered, summary.ratings, agents, strict=True)
        ],
    )
    rates = Sheet(
        "win-rates",
        f"Win rate of each row against each column, in percent, over {_each(summary)} a pair. "
        "A draw counts as half a win.",
        ["", "Agent", *(number for number, _ in numbered)],
        [
            [*start, *("-" if rate is None else f"{100 * rate:.1f}" for rate in row)]
            for start, row in zip(numbered, summary.matrix(), strict=True)
        ],
    )
    return [ratings, rates]


def _rating(row: Row, anchor: str) -> list[str]:
    if row["rating"] is None:
        return ["unrated", "-"]
    interval = "anchor" if row["name"] == anchor else f"{row['low']:.0f} to {row['high']:.0f}"
    return [f"{row['rating']:.0f}", interval]


def _costs(agent: Figures) -> list[str]:
    cost = agent.cost_per_game_usd
    # A cost too small for four places must not read as none.
    pattern = f"{{:.{max(4, ceil(-log10(cost)))}f}}" if cost and cost > 0 else "{:g}"
    return [
        Known(cost, agent.cost_coverage).shown(pattern),
        *(
            "-" if ms is None else f"{ms:,.0f}" if ms >= 10 else f"{ms:.2g}"
            for ms in (agent.latency_p50_ms, agent.latency_p95_ms)
        ),
    ]


def _each(summary: Summary) -> str:
    counts = sorted({pair.games for pair in summary.pairs})
    span = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
    return f"{span} {summary.manifest.rules.unit}{'s' * (counts[-1] > 1)}"


def methods(summary: Summary) -> list[str]:
    """Paragraphs."""
    manifest, rules, count = summary.manifest, summary.manifest.rules, len(summary.agents)
    unmet = count * (count - 1) // 2 - len(summary.pairs)
    units = f"best-of-{rules.best_of} sets" if rules.best_of else "games"
    play = [
        f"{count} agents played {summary.games:,} {units} of {rules.format}, {_each(summary)} for "
        f"each pair{f' but {unmet} that did not meet' * bool(unmet)}, on Pokémon Showdown "
        f"{rules.engine}, with Pokéladder {' and '.join(manifest.releases)}.",
        *_rules(rules),
        f"The seed was {manifest.seed}, the rules' fingerprint is {rules.fingerprint}, and play "
        f"began on {manifest.begun}.",
    ]
    fitting = [
        f"Ratings are a Bradley-Terry fit on the Elo scale, with {summary.anchor} held at 1500, a "
        "draw as half a win, and a prior of one virtual draw for each agent.",
        "Their 95% intervals are for the gap to the anchor. They approximate the profile "
        f"likelihood, and allow for the dependence between the two {rules.unit}s of a match.",
        *stopping(summary),
        "Costs are those that the agents reported.",
    ]
    agents = "; ".join(map(_agent, summary.agents))
    return [" ".join(play), " ".join(fitting), f"The agents were: {agents}."]


def _rules(rules: Rules) -> list[str]:
    pool = f"a pool whose hash is {rules.pool}" if rules.pool else "the format's generator"
    if rules.own_teams:
        deals = (
            f"Agents brought their own teams, and any that brought none drew from {pool}. Every "
            f"pair had the same dice, in matches of two {rules.unit}s with the seats changed."
        )
    else:
        twice = "dealt afresh" if rules.sealed else "on one deal"
        deals = (
            f"Every pair had the same deals of teams and dice, in matches of two {rules.unit}s "
            f"{twice}, with the seats changed. Teams came from {pool}."
        )
    talk = f"A team could send {rules.message_cap} messages before each choice"
    talk += ", and no seat was told its partner's choice." if rules.hidden_choices else "."
    return [
        deals,
        *["Team sheets were open."] * rules.open_sheets,
        *[talk] * rules.is_2v2,
        f"The clock allowed {rules.clock}, and a game was drawn at turn {rules.turn_cap}.",
    ]


def stopping(summary: Summary) -> list[str]:
    """Why play ended, unless it was at a number chosen beforehand."""
    if summary.met_the_cap:
        return ["Play was stopped early by a dollar cap."]
    if not summary.precision:
        return []
    goal = f"every interval was within ±{summary.precision:g} points"
    rated = [row for row in summary.ratings if row["rating"] is not None]
    widest = max(margin(row["low"], row["high"]) for row in rated)
    if widest <= summary.precision:
        return [f"Play went on in whole rounds until {goal}."]
    return [f"Play went on in whole rounds, and ended before {goal}: the widest is ±{widest:.0f}."]


def _agent(agent: Figures) -> str:
    facts = [
        f"its file's SHA-256 begins {agent.source}" * bool(agent.source),
        f"answered by {' and '.join(agent.models)}" * bool(agent.models),
        f"decisions left to the autopilot: {agent.autopilots}" * bool(agent.autopilots),
        f"games forfeited: {agent.forfeits}" * bool(agent.forfeits),
    ]
    return agent.name + f" ({', '.join(filter(None, facts))})" * any(facts)
