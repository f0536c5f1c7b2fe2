"""Best-of-three sets: their rules, what an agent is told, and what their logs prove."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest

from pokeladder.battle.play.agent import RESIGNED, Answer, GaveUp, Player, Unreachable
from pokeladder.battle.play.game import play_game, play_set
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.replaying import rounds
from pokeladder.battle.records.results import results
from pokeladder.battle.records.verify import break_in_set, verify_log
from pokeladder.battle.rules.sets import SetRecord
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.remote.protocol import decide_message, end_message
from pokeladder.files.archives import read_logs
from pokeladder.series.budget import Budget
from tests.support.games import fixture
from tests.support.providers import KEY, prompt
from tests.support.releases import FIXTURES
from tests.support.sets import BO3, counting


class Agent:
    """Resigns the given games in turn 1, once each, and is away at the given askings."""

    def __init__(self, resigns=(), away=()):
        self.resigns, self.away, self.askings = set(resigns), away, 0
        self.answered, self.ends = [], []
        self.player = Player("agent", None, self._decide, on_end=self._end)

    async def _decide(self, observation):
        self.askings += 1
        if self.askings in self.away:
            raise Unreachable("away")
        message = decide_message(observation, {"state"})
        if observation.turn and observation.set and observation.set.game in self.resigns:
            self.resigns.remove(observation.set.game)
            raise GaveUp(RESIGNED)
        self.answered.append(message)
        reply = counting(message)
        return Answer(reply["action"], memory=reply["memory"], sets_memory=True)

    async def _end(self, ending):
        self.ends.append(end_message(ending))


async def short_set(simulator, p1, p2):
    return await fixture(simulator, p1, p2, format=BO3, turn_cap=2)


@pytest.fixture(scope="module")
async def played(simulator):
    """p1 loses, wins and wins."""
    one, other = Agent(resigns=[1]), Agent(resigns=[2, 3])
    return one, await play_set(simulator, await short_set(simulator, one.player, other.player))


@pytest.mark.parametrize(
    ("games", "winner"),
    [("11", "p1"), ("122", "p2"), ("1-1", "p1"), ("2--", "p2"), ("1-2", None), ("---", None)],
)
def test_a_set_ends_when_it_is_decided_and_goes_to_whoever_won_more(games, winner):
    record = SetRecord("m-1")
    for game in games:
        assert (record.over, record.winner) == (False, None)
        record = record.after({"1": "p1", "2": "p2"}.get(game), 3)
    assert (record.over, record.winner) == (True, winner)


def test_the_teams_stay_and_are_shown_and_the_dice_change(played):
    _, logs = played
    assert [(log.game_id, log.winner) for log in logs] == [
        *(("test-1-1", "p2"), ("test-1-2", "p1"), ("test-1-3", "p1"))
    ]
    assert len({tuple(log.input_log[1:3]) for log in logs}) == 1
    assert len({log.input_log[0] for log in logs}) == 3
    assert [sum(line.startswith("|showteam|") for line in log.log) for log in logs] == [2] * 3


def test_only_a_whole_set_is_evidence(played):
    _, logs = played
    assert [(one.id, one.winner) for one in results(logs[::-1])] == [("test-1", "p1")]
    assert not list(results(logs[:2]))


def test_an_agent_is_told_the_score_and_keeps_its_memory(played):
    agent, _ = played
    assert [m["memory"] or 0 for m in agent.answered] == list(range(len(agent.answered)))
    score = {"id": "test-1", "best_of": 3, "game": 2, "draws": 0, "over": False}
    second = next(m for m in agent.answered if m["game_id"] == "test-1-2")
    assert second["set"] == score | {"wins": 0, "losses": 1}
    assert second["text"].startswith("This is game 2 of a best of 3")
    assert agent.ends[1]["set"] == score | {"wins": 1, "losses": 1}
    assert [end["set"]["over"] for end in agent.ends] == [False, False, True]


async def test_a_replay_shows_the_score_that_its_agent_saw(simulator, played):
    agent, logs = played
    texts = [now.observations["p1"].text async for now in rounds(simulator, logs[2])]
    assert texts[0] == next(m["text"] for m in agent.answered if m["game_id"] == "test-1-3")


async def test_a_set_resumes_from_anywhere_and_a_resignation_stands(simulator, played):
    steady, logs = played
    one, other = Agent(resigns=[1], away=(3, 5, 7)), Agent(resigns=[2, 3])
    setting, journal, tries = await short_set(simulator, one.player, other.player), Journal(), 0
    while True:
        try:
            again = await play_set(simulator, setting, journal)
            break
        except Unreachable:
            tries += 1
    assert tries == 3
    assert [log.input_log for log in again] == [log.input_log for log in logs]
    assert (one.answered, one.ends) == (steady.answered, steady.ends)


@pytest.mark.parametrize("is_capped", [False, True])
async def test_each_game_excuses_its_own_absences(simulator, is_capped):
    # Both decisions of the first game are broken off, and the first of the second.
    agent, journal = Agent(away=(1, 3, 5)), Journal()
    journal = Budget(100).guard("test-1", journal) if is_capped else journal
    setting, logs = await short_set(simulator, agent.player, "random"), None
    while not logs:
        with suppress(Unreachable):
            logs = await play_set(simulator, setting, journal)
    first = logs[1].asked("p1")[0]
    assert (first.source, first.excused_ms is None) == ("agent", False)


async def test_a_model_reads_its_notes_from_the_game_before(simulator, session, provider):
    server = provider()
    model = await Model.open(session, server.spec(), KEY)
    await play_set(simulator, await short_set(simulator, model.player("m", None), "random"))
    second = next(text for text in map(prompt, server.calls) if "game 2 of a best of 3" in text)
    assert "with 1 drawn" in second
    assert "Seen at" in second


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"winner": "p2"}, "does not follow"),
        ({"winners": ("p2", "p2", "p1")}, "could not have had"),
        ({"id": "test-2"}, "its id"),
        (None, "must state its set"),
    ],
)
async def test_verify_holds_a_game_to_its_sets_score(simulator, played, change, named):
    last = parse_log(dump_log(played[1][-1]))
    assert await verify_log(simulator, last, in_full=True) is None
    assert named in await verify_log(
        simulator, replace(last, set=change and replace(last.set, **change))
    )


def test_the_games_of_a_set_must_go_together(played, tmp_path):
    first, second, third = played[1]
    start, p1, p2, *choices = second.input_log
    assert break_in_set(first, second) is None
    assert break_in_set(first, third) is None
    assert "score" in break_in_set(second, second) and "score" in break_in_set(third, first)
    assert "teams" in break_in_set(first, replace(second, input_log=[start, p2, p1, *choices]))
    for log in (first, replace(second, input_log=[first.input_log[0], p1, p2, *choices])):
        (tmp_path / f"{log.game_id}.json").write_bytes(dump_log(log))
    assert ["dice" in (entry.problem or "") for entry in read_logs(tmp_path)] == [False, True]


def test_dropping_a_game_does_not_hide_a_change_of_teams(played, tmp_path):
    first, _, third = played[1]
    start, p1, p2, *choices = third.input_log
    for log in (first, replace(third, input_log=[start, p2, p1, *choices])):
        (tmp_path / f"{log.game_id}.json").write_bytes(dump_log(log))
    assert ["teams" in (entry.problem or "") for entry in read_logs(tmp_path)] == [False, True]


async def test_the_second_releases_single_games_keep_their_meaning(simulator):
    stored = (FIXTURES / "second-release-bo3.json").read_bytes()
    log = parse_log(stored)
    assert await verify_log(simulator, log, in_full=True) is None
    assert json.loads(dump_log(log)) == json.loads(stored)
    assert [one.id for one in results([log])] == [log.game_id]
    assert replace(log.rules, best_of=3).fingerprint != log.fingerprint == "e7dae0040cff919c"


async def test_a_game_played_alone_says_that_it_is_in_no_set(simulator):
    agent = Agent()
    log = await play_game(simulator, await short_set(simulator, agent.player, "random"))
    assert (log.rules.best_of, await verify_log(simulator, log)) == (None, None)
    assert not [m for m in agent.answered + agent.ends if "set" in m]
