import json
from dataclasses import replace

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.deal import match_deals
from pokeladder.battle.rules.own_teams import MOST_TEAMS, bring, judge_given, judge_one
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.bots.remote.protocol import parse_hello
from tests.support.games import play, set_up
from tests.support.own_teams import FURRET, ILLEGAL, NICKNAME, PACKED_DITTO, PIKACHU, REASON

OWN = Rules("gen9ou", own_teams=True)


def test_the_rule_changes_only_the_fingerprints_and_logs_that_have_it(real_games):
    assert Rules(engine="0.11.11").fingerprint == "785cad25cbdb2fec"
    assert OWN.fingerprint != Rules("gen9ou").fingerprint
    assert b"own_teams" not in dump_log(real_games["p1"])
    assert parse_log(dump_log(replace(real_games["p1"], rules=OWN))).rules == OWN


async def test_a_format_that_generates_its_teams_takes_none(simulator):
    with pytest.raises(UserError, match="generates its teams"):
        await set_up(simulator, Rules(own_teams=True))


@pytest.mark.parametrize("sealed", [False, True])
async def test_a_team_stays_with_its_entrant_and_the_dice_do_not(simulator, sealed):
    setup = await set_up(simulator, OWN)
    setup = replace(setup, rules=replace(setup.rules, sealed=sealed))
    matches = [await match_deals(simulator, setup, "list", s, ["mine", None]) for s in "abcdef"]
    assert {(first.teams[0], second.teams[1]) for first, second in matches} == {("mine", "mine")}
    assert all(first.seed != second.seed for first, second in matches)
    assert all(first.teams[1] == second.teams[0] for first, second in matches) != sealed
    # The ladder's public list of deals does not foretell the bot's team.
    assert len({first.teams[1] for first, _ in matches}) > 1


@pytest.mark.parametrize(
    "stated",
    [
        FURRET,
        PACKED_DITTO,
        [
            {
                "name": NICKNAME,
                "species": "Ditto",
                "ability": "Limber",
                "moves": ["Transform"],
                "evs": {"hp": 4},
            }
        ],
    ],
)
async def test_a_chosen_team_loses_its_nicknames(simulator, stated):
    chosen = parse_hello(json.dumps({"team": stated}).encode()).team
    brought = await bring(simulator, "gen9ou", chosen, ["given"], "secret")
    assert (brought.fault, brought.packed.split("|")[0] in ("Furret", "Ditto")) == ("", True)
    assert NICKNAME not in brought.packed


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        (ILLEGAL, REASON),
        (f"{PACKED_DITTO}\n{PACKED_DITTO}", "holds 2 teams"),
        ("# nothing", "holds 0 teams"),
        ("a" * 9000, "over 8,000 characters"),
        ("Ditto|||Limber|Transform||4,,,,,|||||,,".ljust(8000, "a"), "Packed, it is"),
        ("\ud800\x00", "illegal"),
        (7, "illegal"),
        ({"team": []}, "illegal"),
    ],
    ids=range(8),
)
async def test_whatever_is_no_legal_team_is_a_fault_and_the_given_one_plays(
    simulator, stated, reason
):
    chosen = parse_hello(json.dumps({"team": stated}).encode()).team
    brought = await bring(simulator, "gen9ou", chosen, ["given"], "secret")
    assert brought.packed == "given"
    assert reason in brought.fault


async def test_each_of_an_owners_teams_gets_its_turn(simulator):
    drawn = [await bring(simulator, "gen9ou", None, ["a", "b", "c"], str(n)) for n in range(30)]
    assert {brought.packed for brought in drawn} == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{PACKED_DITTO}\n" * (MOST_TEAMS + 1), "over 32 teams"),
        ("\n" * 200_000, "at most 128 KB"),
        ("=" * 9000, "a line of over"),
    ],
    ids=range(3),
)
async def test_too_much_is_refused_unread(simulator, text, reason):
    with pytest.raises(UserError, match=reason):
        await judge_given(simulator, "gen9ou", [TeamFile("paste", text.encode())])


async def test_an_owner_cannot_give_a_team_that_is_too_long_to_verify(simulator):
    text = "\n".join(f"{one}Pokeball: {'a' * 5000}\n" for one in (FURRET, PIKACHU))
    with pytest.raises(UserError, match="Packed, it is over 8,000"):
        await judge_given(simulator, "gen9ou", [TeamFile("paste", text.encode())])


async def test_verify_refuses_a_team_that_the_validator_would_not_have_given(simulator):
    furret, pikachu = [(await judge_one(simulator, "gen9ou", t)).packed for t in (FURRET, PIKACHU)]

    async def problem(team):
        log = await play(
            simulator, "random", "random", [pikachu, team], format="gen9ou", own_teams=True
        )
        return await verify_log(simulator, log)

    assert await problem(furret) is None
    assert REASON in await problem(furret.replace("BodySlam", "Spore"))
    assert "p2's team is not in the form" in await problem(
        f"{NICKNAME}|{furret.replace('||', '|', 1)}"
    )
