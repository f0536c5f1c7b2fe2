"""The admin keeps the operator from the mistakes that are easy to make."""

import re

import pytest

from pokeladder.battle.rules.teams import BUILT_IN_POOLS
from pokeladder.ladder.models import Ladder
from tests.support.lanes import enter, enter_model, fresh

NEW_LADDER = {"name": "OU", "slug": "ou", "format": "gen9ou", "clock": "tournament", "turn_cap": 50}


def test_an_entrant_with_no_games_cannot_be_the_anchor(ladder, admin_client):
    form = {"name": "X", "anchor": enter(ladder, "new").pk, "target_margin": 50, "game_cap": 9}
    page = admin_client.post(f"/admin/ladder/ladder/{ladder.pk}/change/", form)
    assert "must have rated games" in str(page.context["errors"])
    assert fresh(ladder).anchor == ladder.anchor


def test_check_again_checks_a_model_and_says_what_it_leaves_out(ladder, provider, admin_client):
    agent = enter_model(ladder, "model", provider().spec()).agent
    chosen = {"action": "check_again", "_selected_action": [agent.pk, ladder.anchor.agent_id]}
    page = admin_client.post("/admin/ladder/agent/", chosen, follow=True).text
    assert fresh(agent).needs_a_check and "Not checked: max-damage" in page


@pytest.mark.stack
def test_pasted_teams_are_read_apart_and_the_format_is_chosen(ladder, admin_client):
    def add(*teams):
        paste = "\n\n".join(team.strip() for team in teams).replace("\n", "\r\n")
        return admin_client.post("/admin/ladder/ladder/add/", NEW_LADDER | {"team_paste": paste})

    teams = re.split("===.*===", (BUILT_IN_POOLS / "gen9ou.txt").read_text("utf-8"))[1:4]
    page = add(teams[0], teams[1].strip().partition("\n\n")[0]).text
    assert "These 7 Pokémon are more than one team" in page
    assert '<option value="gen1ou">[Gen 1] OU' in page and "gen9freeforall" not in page
    add(*teams)
    assert [t.name for t in Ladder.objects.get(slug="ou").pool] == ["paste 1", "paste 2", "paste 3"]


@pytest.mark.stack
def test_what_a_pasted_team_is_played_without_is_shown(ladder, admin_client):
    form = NEW_LADDER | {"format": "gen1ou", "team_paste": "Tauros\nJolly Nature\n- Body Slam"}
    page = admin_client.post("/admin/ladder/ladder/add/", form, follow=True)
    assert "nature (Jolly) is dropped in this format" in page.text
    assert Ladder.objects.get(slug="ou").pool
