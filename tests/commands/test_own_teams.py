"""Own teams in the commands that need no database, and `teams draft`."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.own_teams import (
    FURRET,
    ILLEGAL,
    NICKNAME,
    PACKED_DITTO,
    PIKACHU,
    REASON,
    previewed,
)
from tests.support.processes import COMMAND, ROOT, environment, pokeladder, running
from tests.support.providers import completion, failure, prompt

pytestmark = pytest.mark.stack
OU = ("--format", "gen9ou", "--turn-cap", 3)
CLIENT = """
import sys
sys.path.insert(0, {root!r})
from tests.support.clients import Bot
with Bot(sys.argv[1], format="gen9ou", teams={teams!r}) as bot:
    bot.join()
"""


def played(folder, *arguments, command="play"):
    done = pokeladder(command, *arguments, *OU, "--out", folder / "out", "--json")
    logs = [json.loads(path.read_text()) for path in sorted((folder / "out").glob("*.json"))]
    assert logs, done.stderr
    return done, logs


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(("command", "games"), [("play", "--games"), ("compare", "--max-games")])
def test_each_agent_keeps_the_team_that_it_was_given(tmp_path, command, games):
    teams = ("--team-a", saved(tmp_path, "a", FURRET), "--team-b", saved(tmp_path, "b", PIKACHU))
    _, logs = played(
        tmp_path, "minimax", "random", games, 4, "--own-teams", *teams, command=command
    )
    assert [previewed(log, "minimax") + previewed(log, "random") for log in logs] == [
        ["Furret", "Pikachu"]
    ] * 4
    assert len({player["version"] for player in logs[0]["players"]}) == 2
    assert pokeladder("verify", tmp_path / "out").returncode == 0


def test_a_given_team_that_is_illegal_or_would_not_be_used_is_refused(tmp_path):
    play = ("play", "random", "random", *OU, "--team-a", saved(tmp_path, "a", ILLEGAL))
    assert REASON in pokeladder(*play, "--own-teams").stderr
    assert "unless you add --own-teams" in pokeladder(*play).stderr


def test_an_endpoint_chooses_once_a_match_and_an_illegal_choice_is_its_fault(tmp_path, serve):
    teams = iter([None, FURRET, ILLEGAL])
    server, rival = serve(hello=lambda message: {"team": next(teams)}), serve()
    options = ("--games", 4, "--games-at-once", 1, "--own-teams")
    done, logs = played(tmp_path, server.url, rival.url, *options)
    assert [len(previewed(log, server.url)) for log in logs] == [1, 1, 6, 6]
    assert {message["format"] for message in server.received("hello")} == {"gen9ou"}
    assert REASON in json.loads(done.stdout)["players"][0]["last_fault"]
    assert NICKNAME not in json.dumps([rival.messages, logs])


def test_where_teams_are_dealt_an_agent_is_told_that_its_own_is_not_used(tmp_path, serve):
    server = serve(hello={"team": FURRET})
    done, logs = played(tmp_path, server.url, "random", "--games", 3)
    assert (done.stderr.count("is not used"), len(previewed(logs[0], server.url))) == (1, 6)
    assert "is not used" in pokeladder("check", server.url, *OU).stdout
    assert "is legal" in pokeladder("check", server.url, *OU, "--own-teams").stdout


def test_a_started_client_plays_each_match_with_the_team_that_it_sent_first(tmp_path):
    pikachu = "Pikachu|||Static|Thunderbolt||4,,,,,|||||"
    source = CLIENT.format(root=str(ROOT), teams=[PACKED_DITTO, pikachu, pikachu, pikachu])
    client = f"showdown:{sys.executable} {saved(tmp_path, 'client.py', source)} {{url}}"
    done, logs = played(
        tmp_path, client, "random", "--games", 4, "--games-at-once", 1, "--own-teams"
    )
    assert [previewed(log, client) for log in logs] == [["Ditto"]] * 2 + [["Pikachu"]] * 2
    assert "the one that began the match counts" in done.stderr


def test_a_poke_env_player_plays_its_own_team_or_is_told_that_it_does_not(tmp_path):
    source = f"from poke_env.player import RandomPlayer\nplayer = RandomPlayer(team={FURRET!r})"
    player = f"{saved(tmp_path, 'mine.py', source)}:player"
    _, logs = played(tmp_path, player, "random", "--games", 2, "--own-teams")
    assert [previewed(log, player) for log in logs] == [["Furret"]] * 2
    assert "is not used" in pokeladder("play", player, "random", *OU, "--games", 1).stderr
    command = [*COMMAND, "serve", player, "--port", 0, "--games-at-once", 1]
    with running(command, env=environment(), stdout=subprocess.PIPE) as served:
        url = re.search(r"http\S+", served.stdout.readline())[0]
        assert "is legal" in pokeladder("check", url, *OU, "--own-teams").stdout


def draft(folder, server, *flags):
    settings = f'base_url = "{server.url}v1"\nmodel = "m"\ninput_price = 1.0\noutput_price = 10.0'
    return pokeladder("teams", "draft", saved(folder, "m.toml", settings), *OU[:2], *flags)


def test_a_model_is_given_the_objections_until_its_team_is_legal(tmp_path, provider):
    replies = iter(
        [
            failure(429),
            completion(f"<think>Hm.</think>Here it is:\n\n{ILLEGAL}\nGood luck!"),
            completion(PIKACHU, finish="length"),
            completion(f"Mended:\n```text\n{FURRET}\n{PIKACHU}```"),
        ]
    )
    server, out = provider(lambda request: next(replies)), tmp_path / "team.txt"
    report = json.loads(draft(tmp_path, server, "--out", out, "--json").stdout)
    assert (report["species"], report["drafts"], report["tokens"]) == (
        ["Furret", "Pikachu"],
        3,
        3300,
    )
    assert report["cost_usd"] == pytest.approx(0.006)
    assert REASON in prompt(server.calls[2])
    assert pokeladder("teams", "check", out, *OU[:2]).returncode == 0
    assert "exists" in draft(tmp_path, server, "--out", out).stderr
    assert len(server.calls) == 4


def test_a_draft_that_fails_still_says_what_it_cost(tmp_path, provider):
    done = draft(tmp_path, provider(lambda request: completion(None)), "--out", tmp_path / "team")
    assert (done.returncode, (tmp_path / "team").exists()) == (1, False)
    assert "Cost: $0.0160" in done.stderr
    assert "no legal team in 8 drafts" in done.stderr
