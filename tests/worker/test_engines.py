"""One site, with ladders on different engines."""

import signal
import subprocess
from unittest.mock import patch

import pytest

from pokeladder.battle.play.log import parse_log
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.ladder.agents import inbound, registration
from pokeladder.ladder.models import Agent, Game, Ladder, Match
from pokeladder.server.startup import install_other_engines, open_site
from pokeladder.server.web_server import WebServer
from pokeladder.worker.queue.claims import claim
from tests.support.engines import A_CHECKOUT, noting_npm, other_release, own_cache
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.processes import COMMAND, environment, running

pytestmark = pytest.mark.django_db(transaction=True)


def test_only_the_sites_start_installs_an_engine(
    ladder, record, client, tmp_path, monkeypatch, capsys
):
    own_cache(tmp_path, monkeypatch)
    npm_asked = noting_npm(tmp_path, monkeypatch)
    entrant = record(enter(ladder, "agent"), [True])
    set_rules(ladder, engine="0.12.0")
    game = Game.objects.first()
    for page in (f"/games/{game.pk}/", entrant.get_absolute_url()):
        assert "Showdown 0.12.0" in client.get(page, follow=True).text
    assert (claim(Match.Lane.WAITING, 1), npm_asked()) == ([], [])

    Ladder.objects.create(slug="fork", engine=A_CHECKOUT)
    install_other_engines()
    assert ['"0.12.0"' in asked for asked in npm_asked()] == [True]
    assert f"Showdown {A_CHECKOUT} is needed" in capsys.readouterr().err


def test_a_damaged_engine_does_not_keep_the_site_from_opening(ladder, tmp_path, monkeypatch):
    """It is repaired only after that, once the database has said which are needed."""
    (own_cache(tmp_path, monkeypatch) / "showdown-0.12.0").mkdir()
    set_rules(ladder, engine="0.12.0", name=ladder.format)
    with patch("pokeladder.server.startup.call_command"):
        open_site()
    assert fresh(ladder).name == ladder.format


def test_a_check_that_needs_a_missing_engine_waits_for_it(ladder, serve, caplog):
    set_rules(ladder, engine=A_CHECKOUT, format="gen9nextseason")
    server = serve()
    agent = registration.register("agent", [fresh(ladder)], url=server.url)
    with lane_running() as until:
        until(lambda: fresh(agent).attempt)
    assert (fresh(agent).status, server.received("hello")) == (Agent.Status.CHECKING, [])
    assert "failed" not in caplog.text


@pytest.mark.stack
def test_one_lane_plays_each_ladder_on_its_own_engine(ladder, admin_client, serve):
    engine, own_format = other_release(), "gen8randomdoublesbattle"
    form = {"name": "Old", "slug": "old", "format": own_format, "clock": "standard", "turn_cap": 4}
    with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
        assert "has no format" in admin_client.post("/admin/ladder/ladder/add/", form).text
        admin_client.post("/admin/ladder/ladder/add/", form | {"engine": engine})
    old = Ladder.objects.get(slug="old")
    Ladder.objects.update(turn_cap=4, game_cap=0)
    here, there, relayed = serve(), serve(), serve()
    enter(ladder, "here", here, matches=1)
    enter(old, "there", there, matches=1)
    web = WebServer("127.0.0.1", 0)
    agent = enter(old, "relayed", matches=1, is_inbound=True).agent
    command = [*COMMAND, "connect", relayed.url, inbound.issue_url(agent, web.url)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        with lane_running() as until, running(command, signal.SIGINT, env=environment(), **quiet):
            until(all_finished)
    finally:
        web.drain()
    told = [{m["engine"] for m in server.received("decide")} for server in (here, there, relayed)]
    assert told == [{ENGINE_VERSION}, {engine}, {engine}]
    assert Game.objects.count() == 6
    for game in Game.objects.all():
        assert parse_log(game.log_json).engine == game.ladder.engine
        assert "A draw at the turn cap" in admin_client.get(f"/games/{game.pk}/?step=99").text
