"""What a game excuses of an agent that goes out of reach in the middle of a decision."""

import pytest

from pokeladder.battle.play.agent import Answer, Player, Unreachable
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.records.replaying import misrecorded
from pokeladder.battle.records.verify import verify_log
from tests.support.games import asked, play

NIGHT = 8 * 3600


@pytest.fixture
def interrupted(simulator):
    """Plays a game whose decisions are broken off for these seconds: a list for each, in turn."""

    async def interrupted(absences, known=False, **rules):
        journal, due, away = Journal(), {}, []

        async def decide(observation):
            if observation.number not in due:
                due[observation.number] = absences.pop(0) if absences else []
            if due[observation.number]:
                away.append(due[observation.number].pop())
                raise Unreachable("Asleep.")
            return Answer(observation.actions[0].id)

        player = Player("agent", None, decide, at_known_provider=known)
        while True:
            try:
                log = await play(simulator, player, "random", journal=journal, turn_cap=6, **rules)
            except Unreachable:
                journal.waited["p1"] += away.pop()
            else:
                assert not await verify_log(simulator, log) and not await misrecorded(
                    simulator, log
                )
                return log, [(d.source, int(d.latency_ms / 1000)) for d in asked(log)[:4]]

    return interrupted


async def test_two_decisions_are_excused_however_long_and_the_third_is_the_autopilots(interrupted):
    log, decisions = await interrupted([[NIGHT, 5], [], [7], [9]])
    assert decisions == [("agent", NIGHT + 5), ("agent", 0), ("agent", 7), ("autopilot", 9)]
    assert [d.excused_ms for d in asked(log)[:4]] == [1000 * (NIGHT + 5), None, 7000, 0]
    assert not log.forfeits


async def test_a_bank_bounds_what_is_excused_and_a_night_costs_one_deadline(interrupted):
    log, decisions = await interrupted([[400], [NIGHT]], deadline_seconds=45, bank_seconds=420)
    assert decisions[:3] == [("agent", 400), ("autopilot", NIGHT), ("agent", 0)]
    assert asked(log)[1].charged_ms == pytest.approx(45_000) and not log.forfeits


async def test_thinking_through_every_decision_forfeits(interrupted):
    log, decisions = await interrupted(
        [[60] for _ in range(9)], deadline_seconds=20, bank_seconds=100
    )
    assert [source for source, _ in decisions] == ["agent", *["autopilot"] * 3]
    assert (log.winner, log.forfeits[0].cause) == ("p2", "autopilots")


async def test_a_known_providers_outages_are_on_no_clock(interrupted):
    _, decisions = await interrupted([[NIGHT] for _ in range(4)], known=True, bank_seconds=420)
    assert decisions == [("agent", 0)] * 4


async def test_one_night_does_not_empty_a_bank_that_is_nearly_spent(interrupted):
    log, decisions = await interrupted([[NIGHT]], bank_seconds=20)
    assert decisions[:2] == [("autopilot", NIGHT), ("agent", 0)] and not log.forfeits
