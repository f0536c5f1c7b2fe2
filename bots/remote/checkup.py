"""Tries an agent on sample decisions, and says what to mend."""

import secrets
from dataclasses import dataclass, replace
from typing import Literal

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.base.usage import add_usage
from pokeladder.battle.play.agent import Answer, Ending, Player, Unreachable
from pokeladder.battle.play.asking import Outcome, ask
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.deal import make_deal, with_teams
from pokeladder.battle.rules.own_teams import LONGEST_FAULT, NOT_USED, bring
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import reference_player
from pokeladder.bots.remote.endpoint import Endpoint, Unproven
from pokeladder.bots.remote.protocol import clean_text

VERDICTS = ("ok", "warning", "failed")
NO_COST = (
    "No cost was reported, so the leaderboard will show it as unknown, and it will play past "
    "40 games only within a game cap. "
    'Add "usage": {"cost_usd": ...} to each answer, with 0 if it is free.'
)


@dataclass(frozen=True, slots=True)
class Finding:
    step: str
    verdict: Literal["ok", "warning", "failed"]
    message: str


TEAM_NOT_USED = Finding("team", "warning", NOT_USED)


@dataclass(frozen=True, slots=True)
class Checkup:
    findings: list[Finding]
    version: str | None = None
    cost_usd: float = 0
    # It failed because its server was not there, and so may pass later with nothing changed.
    was_away: bool = False

    @property
    def passed(self) -> bool:
        return all(finding.verdict != "failed" for finding in self.findings)


async def check_endpoint(simulator: Simulator, endpoint: Endpoint, setup: Setup) -> Checkup:
    try:
        hello = await endpoint.hello()
    except Unproven as error:
        return Checkup([Finding("proof", "failed", str(error))])
    except Unreachable as error:
        advice = "The agent must be running at that URL, and answer a POST with a 2xx status."
        return Checkup([Finding("hello", "failed", f"{error} {advice}")], was_away=True)
    version = f"version {hello.version}" if hello.version else "no version"
    findings = [Finding("hello", "ok", f"Answered, with {version}.")]
    memory, usage = None, None
    team, about_its_team = await _check_team(simulator, setup, hello.team)
    findings += about_its_team
    samples, ending = await _sample_game(simulator, setup, team)
    for sample in samples:
        try:
            outcome = await ask(endpoint.decide, replace(sample, memory=memory))
        except Unreachable as error:
            findings.append(Finding(sample.phase, "failed", str(error)))
            usage = add_usage(usage, error.usage)
        except Shortage as shortage:
            shortage.cost_usd = (usage and usage.cost_usd) or 0
            raise
        else:
            findings.append(_judge(sample.phase, outcome))
            memory, usage = outcome.memory, add_usage(usage, outcome.decision.usage)
        if findings[-1].verdict == "failed":
            break
    await endpoint.end(ending)
    cost = usage.cost_usd if usage else None
    if cost is None and findings[-1].verdict != "failed":
        findings.append(Finding("usage", "warning", NO_COST))
    return Checkup(findings, hello.version, cost or 0)


async def _check_team(
    simulator: Simulator, setup: Setup, chosen: str | None
) -> tuple[str | None, list[Finding]]:
    """Only a warning, since it can play without one and may choose another for each match."""
    if chosen is None:
        return None, []
    if not setup.rules.own_teams:
        return None, [TEAM_NOT_USED]
    brought = await bring(simulator, setup.rules.format, chosen, (), "sample")
    if brought.fault:
        return None, [Finding("team", "warning", clean_text(brought.fault, LONGEST_FAULT))]
    return brought.packed, [Finding("team", "ok", "The team that it chose is legal.")]


async def check_by_playing(
    simulator: Simulator, player: Player, setup: Setup, chosen: str | None = None
) -> Checkup:
    """For one that must follow a whole game. Of each phase, its worst decision is shown."""
    phases: dict[int, str] = {}

    def note_the_phase(observation: Observation) -> None:
        phases[observation.number] = observation.phase

    journal = Journal()
    team, about_its_team = await _check_team(simulator, setup, chosen)
    try:
        log = await _play(simulator, setup, replace(player, prepare=note_the_phase), journal, team)
    except Unreachable as error:
        last = [Finding("game", "failed", str(error))]
    else:
        last = [Finding("game", "ok", f"Played {log.turns} turns, to a {log.result_for('p1')}.")]
    judged = [_judge(phases[number], outcome) for (_, number), outcome in journal.outcomes.items()]
    worst: dict[str, Finding] = {}
    for finding in sorted(judged, key=lambda each: -VERDICTS.index(each.verdict)):
        worst.setdefault(finding.step, finding)
    shown = [worst[phase] for phase in dict.fromkeys(phases.values()) if phase in worst] + last
    return Checkup(sorted(about_its_team + shown, key=lambda each: each.verdict == "failed"))


def _judge(phase: str, outcome: Outcome) -> Finding:
    decision = outcome.decision
    if decision.source == "autopilot":
        return Finding(phase, "failed", outcome.fault or "")
    answered = f"Chose {decision.action!r} in {decision.latency_ms:,.0f} ms"
    if outcome.fault:
        return Finding(phase, "warning", f"{answered}, when asked again. {outcome.fault}")
    return Finding(phase, "ok", f"{answered}.")


async def sample_decisions(simulator: Simulator, setup: Setup) -> list[Observation]:
    """The first decision of each phase, from a real game between built-in agents."""
    return (await _sample_game(simulator, setup))[0]


async def _sample_game(
    simulator: Simulator, setup: Setup, team: str | None = None
) -> tuple[list[Observation], Ending]:
    samples: dict[str, Observation] = {}
    endings: list[Ending] = []

    async def sampler(observation: Observation) -> Answer:
        if observation.phase not in samples:
            samples[observation.phase] = observation.detached()
        return Answer(observation.random_action().id)

    async def on_end(ending: Ending) -> None:
        endings.append(ending)

    player = Player("sample", None, sampler, builtin=True, on_end=on_end, talk="silent")
    await _play(simulator, setup, player, Journal(), team)
    return list(samples.values()), endings[0]


async def _play(
    simulator: Simulator, setup: Setup, player: Player, journal: Journal, team: str | None
) -> GameLog:
    deal = with_teams(await make_deal(simulator, setup, "sample", "sample"), [team])
    match_id, rival = f"check-{secrets.token_hex(6)}", reference_player("max-damage")
    fixtures = match_fixtures(match_id, "sample", setup.rules, deal, player, rival)
    return await play_game(simulator, fixtures[0], journal)
