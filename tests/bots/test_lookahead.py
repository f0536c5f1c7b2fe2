"""The costly bot: its play, and how sparingly the ladder uses it."""

from collections import Counter
from unittest.mock import patch

import pytest
from django.urls import reverse

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.bots.reference import COSTLY_BOTS
from pokeladder.ladder.agents.partners import check_team
from pokeladder.ladder.models import Ladder, Match
from pokeladder.ladder.scheduling.placement import create_ladder, open_ladder, rate_the_costly_bots
from pokeladder.ladder.scheduling.planning import COSTLY_BOTS_ROOM, plan_ladders
from tests.support.games import Script, asked, play, pokemon, team
from tests.support.lanes import enter, set_rules


def bot(ladder, name):
    return ladder.entrants.get(agent__name=name)


def queue(first, second, matches):
    for deal in range(matches):
        first.ladder.matches.create(first=first, second=second, deal=deal, lane="computing")
    return first


def opponents(entrant):
    queued = Match.objects.filter(first=entrant, state="queued")
    return Counter(queued.values_list("second__agent__name", flat=True))


async def test_it_sees_an_ability_and_the_switch_that_wins(simulator):
    ours = pokemon("Mamoswine", "earthquake,iceshard", "oblivious")
    foe = pokemon("Rotom-Heat", "splash", "levitate")
    log = await play(simulator, "lookahead", Script(), (ours, foe), turn_cap=2)
    assert asked(log)[0].action.startswith("move 2")
    heading, best, *others = asked(log)[0].thought.splitlines()
    assert heading.startswith("Tried 4 of 4") and "Ice Shard" in best
    assert all(float(best.split()[0]) > float(o.split()[0]) for o in others if "Earthquake" in o)

    ours = team(pokemon("Pikachu", "thunderbolt", level=50), pokemon("Tyranitar", "crunch"))
    foe = pokemon("Mewtwo", "psychic")
    log = await play(simulator, "lookahead", Script(), (ours, foe), turn_cap=6)
    assert log.winner == "p1"


@pytest.mark.stack
async def test_it_finds_a_pair_when_both_slots_would_terastallize(simulator):
    moves = "crunch,ironhead,stoneedge"
    ours = team(*(pokemon(name, moves, tera="Ghost") for name in ("Tyranitar", "Kingambit")))
    foe = team(pokemon("Lucario", "closecombat"), pokemon("Pawmot", "closecombat"))
    for seed in range(4):
        rules = {"format": "gen9randomdoublesbattle", "seed": seed, "turn_cap": 2}
        log = await play(simulator, "lookahead", Script(), (ours, foe), **rules)
        assert asked(log)[0].action.count("terastallize") == 1


def test_it_is_no_part_of_placement(ladder):
    assert set(opponents(enter(ladder, "agent"))) == {"random", "max-damage", "minimax"}
    assert not opponents(bot(ladder, "lookahead"))


def test_it_is_rated_a_match_at_a_time_after_the_other_bots(ladder, record):
    costly, heuristic = [bot(ladder, name) for name in COSTLY_BOTS], bot(ladder, "heuristic")
    queue(heuristic, bot(ladder, "minimax"), 1)
    rate_the_costly_bots()
    assert not any(map(opponents, costly))
    record(heuristic, [True])
    met = []
    with patch("pokeladder.ladder.scheduling.placement.COSTLY_BOTS_MATCHES", 2):
        for _ in range(10):
            rate_the_costly_bots()
            rate_the_costly_bots()
            assert sum(opponents(one).total() for one in costly) <= 1
            for one in filter(opponents, costly):
                met += [(str(one), rival) for rival in opponents(one)]
                record(one, [True])
    assert met == [(name, rival) for name in COSTLY_BOTS for rival in ["minimax", "heuristic"] * 2]


def test_only_a_strong_entrant_is_paired_with_it(ladder, record, admin_client):
    set_rules(ladder, target_margin=20)
    anchor, middle = bot(ladder, "max-damage"), bot(ladder, "minimax")
    for first, second in ((middle, anchor), (bot(ladder, "lookahead"), middle)):
        record(queue(first, second, 12), [True] * 10 + [False] * 2)
    for name in ("heuristic", "random"):
        record(queue(bot(ladder, name), anchor, 4), [True, False] * 2)
    weak = record(enter(ladder, "weak", matches=12), [True, False, False] * 4, 0)
    strong = record(enter(ladder, "strong", matches=20), [True] * 20, 0)
    plan_ladders()
    assert opponents(weak) and "lookahead" not in opponents(weak)
    assert 0 < opponents(strong)["lookahead"] <= COSTLY_BOTS_ROOM

    pausing = {"action": "pause", "_selected_action": bot(ladder, "lookahead").pk}
    admin_client.post(reverse("admin:ladder_entrant_changelist"), pausing)
    plan_ladders()
    assert opponents(strong) and "lookahead" not in opponents(strong)


def test_an_older_ladder_gains_it_and_a_2v2_ladder_does_not(ladder):
    bot(ladder, "lookahead").delete()
    with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
        open_ladder(ladder)
        pairs = Ladder(slug="pairs", name="Pairs")
        create_ladder(pairs, Setup(Rules(TWO_AGAINST_TWO, message_cap=4), []))
    assert not pairs.entrants.filter(agent__name__in=COSTLY_BOTS).exists()
    with pytest.raises(UserError, match="lookahead cannot play"):
        check_team(bot(ladder, "lookahead").agent, [pairs])
