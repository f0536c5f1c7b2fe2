"""The trainer harness, against a provider on loopback and the real simulator."""

import asyncio
import json
import re
import time
from dataclasses import asdict, replace
from threading import Event

import pytest

from pokeladder.battle.play import asking
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.asking import ask, parse_outcome
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.rules import CLOCKS
from pokeladder.battle.situations.posing import observe
from pokeladder.battle.situations.suite import find, suite
from pokeladder.bots.harnesses.entries import matchup_entry, move_entry, species_entry
from pokeladder.bots.harnesses.library import pages, recall
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.harnesses.simulation import Simulation
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.models.shortlists import read_shortlist
from pokeladder.bots.models.spec import STAGES, SettingError, parse_spec
from pokeladder.files.study_folder import FileJournal
from tests.support.cast import after, in_turn
from tests.support.games import asked, play
from tests.support.providers import KEY, completion, failure, prompt, sensible

QUICK_ATTACK = "move 3"


def options(request):
    return dict(re.findall(r"(?m)^([ABP]\d+): (.*)", prompt(request)))


def reader(request):
    """Shortlists plain moves, and then takes the play that won most."""
    if keys := re.findall(r'"(\w+)": \[up to', prompt(request)):
        plain = [label for label, text in options(request).items() if "Terastallize" not in text]
        picks = {f"pick{n}": [f"P{n}", "P5"] for n in range(1, 5)}
        return completion(json.dumps({key: picks.get(key, plain) for key in keys}))
    won = {a: int(re.search(r"Won (\d+)|$", text)[1] or 0) for a, text in options(request).items()}
    return completion(json.dumps({"thought": "It wins.", "action": max(won, key=won.get)}))


@pytest.fixture(scope="module")
async def pikachu(simulator):
    return (await observe(simulator, find("pikachu-mewtwo-1"), "hidden"))["p1"]


@pytest.fixture
def decide(session, pikachu):
    async def decide(server, seen=pikachu, **settings):
        model = await Model.open(session, server.spec(harness="trainer", **settings), KEY)
        return (await ask(model.decide, seen)).decision

    return decide


def stages(decision):
    return {stage.name: stage.text for stage in decision.stages}


async def test_each_play_is_shown_beside_its_consequences(simulator, provider, decide):
    server = provider(reader)
    decision = await decide(
        server, (await observe(simulator, find("pikachu-mewtwo-1"), "shown"))["p1"]
    )
    assert (decision.action, decision.thought) == (QUICK_ATTACK, "It wins.")
    assert list(stages(decision)) == ["recall", "brief", "shortlist", "simulate", "choose"]
    shown = options(server.calls[-1])
    assert shown["A1"].startswith("Use Thunderbolt. Won 0 of 32 rollouts and lost 3")
    assert "Your Pikachu fainted in 3" in shown["A1"]
    won = "Use Quick Attack. Won 32 of 32 rollouts and lost 0. The foe's Mewtwo fainted in 32."
    assert (len(shown), shown["A3"]) == (4, won)
    assert "Priority: A move of higher priority goes first" in prompt(server.calls[-1])
    assert "The foe's Mewtwo has used: Agility (3), Psystrike (1)." in prompt(server.calls[-1])


async def test_the_model_ranks_guesses_which_are_never_given_as_facts(provider, decide):
    server = provider(in_turn(completion('{"sets": ["A2"]}'), then=reader))
    decision = await decide(server)
    assert stages(decision)["rank"].splitlines()[1] == options(server.calls[0])["A2"]
    assert (decision.usage.calls, decision.usage.input_tokens) == (3, 3000)
    assert "Mewtwo with" in prompt(server.calls[0])
    assert "Mewtwo with" not in prompt(server.calls[-1])


@pytest.mark.parametrize(
    ("stage", "calls", "gone"),
    [
        ("recall", 3, "Priority:"),
        ("brief", 3, "has used:"),
        ("rank", 2, "likeliest sets"),
        ("shortlist", 2, '"action": [up to'),
        ("simulate", 2, "rollouts"),
        ("choose", 2, '"action": "<label>"'),
    ],
)
async def test_each_stage_can_be_switched_off(provider, decide, stage, calls, gone):
    server = provider(reader)
    decision = await decide(server, without=[stage, "second_look"])
    assert (decision.source, len(server.calls)) == ("agent", calls)
    assert not any(gone in prompt(call) for call in server.calls)
    if stage == "choose":
        assert decision.action == QUICK_ATTACK


async def test_with_every_stage_off_nothing_is_bought(provider, decide):
    server = provider(reader)
    decision = await decide(server, without=list(STAGES))
    assert (server.calls, decision.usage.calls, decision.usage.tokens) == ([], 0, 0)


@pytest.mark.parametrize(("first", "looks_again"), [(0.9, False), (0.3, True)])
async def test_a_decision_model_looks_again_when_its_weights_are_close(
    provider, decide, first, looks_again
):
    def weigh(request):
        answers = {}
        for key, question in request["questions"].items():
            labels = list(question["criteria"])
            chances = [first, 0.25, 0.2, 0.1] if len(labels) > 2 else [0.1, 0.9]
            answers[key] = {"probabilities": dict(zip(labels, chances, strict=False))}
        return {"answers": answers}

    server = provider(weigh)
    decision = await decide(server, provider="typesafe", without=["rank"])
    assert ("second_look" in stages(decision)) == looks_again
    assert decision.action == ("move 2" if looks_again else "move 1")
    last = server.calls[-1]["questions"]["action"]
    assert ("two turns" in last["instructions"]) == looks_again
    assert "of 32 rollouts" in last["criteria"]["A1"]


async def test_a_failed_call_buys_no_earlier_one_again(provider, decide, monkeypatch):
    monkeypatch.setattr(asking, "PAUSES_WHEN_BUSY", (0.01,))
    replies = in_turn(reader, reader, failure(429), completion("Hmm."), then=reader)
    server = provider(replies, hosted_as="openai")
    decision = await decide(server, provider="openai")
    assert (decision.action, len(server.calls), decision.usage.input_tokens) == (
        QUICK_ATTACK,
        5,
        4000,
    )
    assert "was not accepted" in prompt(server.calls[-1])


async def test_one_play_gets_a_rival_and_a_plain_blunder_no_second_look(provider, decide):
    replies = in_turn(completion('{"action": ["A1"]}'), then=completion('{"action": "A1"}'))
    server = provider(replies)
    decision = await decide(server, without="rank")
    assert "calculator added: Use Quick Attack" in stages(decision)["shortlist"]
    assert (decision.action, len(server.calls)) == ("move 1", 2)


def test_a_guessed_set_is_not_taken_from_a_namesake(pikachu):
    paste = (
        "Mewtwo @ Life Orb\nAbility: Unnerve\n- Psystrike\n\nMew\nAbility: Synchronize\n- Pound\n\n"
    )
    assert Simulation(pikachu)._set_of("Mew", paste) == "Mew with no item, Synchronize, Pound"


async def test_a_useless_shortlist_is_no_fault(provider, decide):
    decision = await decide(provider(in_turn(completion("No idea."), then=reader)), without="rank")
    assert decision.source == "agent"
    assert (
        "no usable answer (malformed).\nA one-turn calculator kept" in stages(decision)["shortlist"]
    )


async def test_a_low_time_bank_cuts_rollouts_and_still_asks_the_model(provider, decide, pikachu):
    decision = await decide(provider(after(0.1, reader)), replace(pikachu, bank_ms=800))
    assert stages(decision)["simulate"] == "Cut from 32 rollouts to 0."
    assert (decision.source, decision.usage.calls) == ("agent", 1)


async def test_it_plays_a_whole_vgc_game_and_the_log_keeps_every_stage(
    simulator, session, provider
):
    model = await Model.open(session, provider(reader).spec(harness="trainer", rollouts=4), KEY)
    rules = {"format": "gen9championsvgc2026regmb", **asdict(CLOCKS["tournament"])}
    log = await play(simulator, model.player("trainer", None), "max-damage", **rules)
    assert (log.end, {decision.source for decision in asked(log)}) == ("win", {"agent"})
    for decision in asked(log):
        assert 1 < stages(decision)["simulate"].count(" of 4 rollouts") <= 4
    assert parse_log(dump_log(log)) == log
    assert await verify_log(simulator, log) is None
    outcome = asking.Outcome(asked(log)[0])
    assert parse_outcome(json.loads(json.dumps(asdict(outcome)))) == outcome


async def test_in_2v2_it_recalls_and_chooses(simulator, session, provider):
    model = await Model.open(session, provider(sensible).spec(harness="trainer"), KEY)
    rules = {"format": "gen9multirandombattle", "turn_cap": 3}
    log = await play(simulator, model.player("trainer", None), "random", **rules)
    assert list(stages(asked(log)[0])) == ["recall", "brief", "choose"]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ('{"thought": "Not A8.", "action": ["A3", "a1", "A3", "A77"]}', ["move 3", "move 1"]),
        ("<think>A7</think>A2, then A1, A3, A4 and A5", ["move 2", "move 1", "move 3", "move 4"]),
        ('```json\n{"action": "A4"}\n```', ["move 4"]),
    ],
)
def test_a_shortlist_is_read_in_its_order(pikachu, reply, kept):
    assert list(read_shortlist(reply, replace(every_action(pikachu), keeps=4)).weights) == kept


@pytest.mark.parametrize(
    ("template", "page"),
    [
        ("fast-in-trick-room", "Trick Room"),
        ("psychic-terrain", "Psychic Terrain"),
        ("protected-last-turn", "Protecting twice"),
        ("thunder-in-rain", "Rain"),
        ("follow-me", "Redirection"),
        ("behind-a-substitute", "Substitute"),
    ],
)
async def test_the_rule_that_matters_is_among_the_few_recalled(simulator, template, page):
    situation = next(one for one in suite().values() if one.template == template)
    recalled = recall((await observe(simulator, situation, "shown"))[situation.side])
    titles = {each.title for each in pages()} & {line.partition(":")[0] for line in recalled}
    assert page in titles and len(titles) <= 4


async def test_the_library_has_entries_for_what_the_position_leaves_out(simulator):
    recalled = []

    async def note(observation):
        recalled.append("\n".join(recall(observation)))
        return Answer(observation.actions[0].id)

    rules = {"format": "gen9vgc2025regi", "open_sheets": True, "turn_cap": 2}
    await play(simulator, Player("reader", None, note), "random", **rules)
    preview, first_turn = recalled[:2]
    assert len(re.findall(r"(?m)^The foe's .*: base HP \d+, .*; has ", preview)) >= 5
    assert len(re.findall(r"(?m)^Your [^.]+\. .+: .+\. .+: ", preview)) == 6
    assert re.search(r"(?m)^[\w -]+: \w+, status\. \w", preview)
    assert "By type alone, against your " in first_turn


def test_entries_are_the_simulators_facts(pikachu):
    dex, mewtwo = pikachu.dex, pikachu.state.foe.active[0]
    foe = replace(mewtwo, types=("Dragon", "Ground"), ability=None)
    assert species_entry(foe, dex, 9) == (
        "Mewtwo: base HP 106, Atk 110, Def 90, SpA 154, SpD 90, Spe 130; weak by type to Dragon, "
        "Fairy, Ice (4 times); immune by type to Electric; has Pressure or Unnerve."
    )
    assert species_entry(replace(foe, ability="Unnerve"), dex, 9).endswith("; has Unnerve.")
    assert not re.search("Fairy|has", species_entry(foe, dex, 2))
    assert move_entry(dex.moves["aquajet"]).startswith("Aqua Jet: Water, physical, power 40. ")


@pytest.mark.parametrize(
    ("move", "target", "said"),
    [
        ("seismictoss", "Normal", ""),
        ("seismictoss", "Ghost", "does nothing"),
        ("freezedry", "Water", ""),
        ("lowkick", "Normal", "does 2 times the damage"),
    ],
)
def test_a_matchup_is_given_only_where_the_type_chart_decides_it(pikachu, move, target, said):
    data, own = pikachu.dex.moves[move], pikachu.state.own.active[0]
    facts = {name: getattr(data, name) for name in ("id", "name", "type", "category", "power")}
    moves, target = [replace(own.moves[0], **facts)], replace(own, types=(target,))
    entry = matchup_entry(moves, target, "your", pikachu.dex)
    assert entry.partition(f"{data.name} ")[2].rstrip(".") == said


async def test_rollouts_leave_most_of_the_time_to_a_model_that_has_not_been_timed(
    provider, decide, pikachu, monkeypatch
):
    allowed, play_out = [], Simulation.play

    def noting(self, plays, numbers, turns, due):
        allowed.append(due - time.monotonic())
        return play_out(self, plays, numbers, turns, due)

    monkeypatch.setattr(Simulation, "play", noting)
    await decide(provider(reader), without=["rank", "shortlist", "second_look"], rollouts=8)
    assert len(allowed) == 1 and allowed[0] <= pikachu.deadline_ms / 4000


@pytest.mark.parametrize("answered", [1, 2, 3])
async def test_a_decision_that_is_cut_off_keeps_the_calls_that_were_answered(
    session, provider, pikachu, tmp_path, answered
):
    asked_next, released = Event(), Event()

    def hang(request):
        asked_next.set()
        released.wait()
        return reader(request)

    server = provider(in_turn(*[reader] * answered, hang, then=reader))

    async def attempt():
        spec = server.spec(harness="trainer", rollouts=8, close_gap=10)
        player = (await Model.open(session, spec, KEY)).player("trainer", None)
        return await FileJournal(tmp_path / "journal").ask(player, pikachu)

    first = asyncio.create_task(attempt())
    assert await asyncio.to_thread(asked_next.wait, 60)
    first.cancel()
    released.set()
    (part,) = FileJournal(tmp_path / "journal").outcomes.values()
    assert (part.interrupted, part.decision.usage.calls) == (True, answered)
    decision = (await attempt()).decision
    assert (decision.action, decision.usage.calls, len(server.calls)) == (QUICK_ATTACK, 4, 5)
    assert {"rank", "shortlist", "choose", "second_look"} <= set(stages(decision))


def test_every_cue_is_something_that_the_simulator_knows(pikachu):
    dex = pikachu.dex
    known = {
        *dex.moves,
        *dex.abilities,
        *dex.items,
        "brn",
        "par",
        "psn",
        "tox",
        "slp",
        "doubles",
        "reserves",
    }
    cues = {re.sub("^(in|has)-", "", cue) for page in pages() for cue in page.cues | page.needs}
    assert {cue for cue in cues if "-" not in cue} <= known


def test_its_settings_make_a_version_and_leave_other_harnesses_alone():
    base = {"provider": "ollama", "model": "m", "harness": "trainer"}
    one, same = (parse_spec(base | {"without": off}) for off in ("Rank, brief", ["brief", "rank"]))
    assert one.version == same.version != parse_spec(base).version
    assert parse_spec(base | {"without": []}) == parse_spec(base | {"rollouts": 32})
    for wrong in ({"without": "thinking"}, {"rollouts": 0}, {"harness": "plain", "rollouts": 8}):
        with pytest.raises(SettingError, match=r"without|rollouts"):
            parse_spec(base | wrong)
