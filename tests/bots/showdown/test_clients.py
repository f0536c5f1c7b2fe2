"""Showdown clients, over a real websocket, in the one game loop."""

import asyncio
import json
import time
from contextlib import AsyncExitStack, aclosing

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import Forfeit
from pokeladder.battle.showdown.channels import channel
from pokeladder.bots.showdown import follower, sockets
from pokeladder.bots.showdown.launcher import Launcher
from tests.support.clients import HANG_UP, Bot, SockJSBot, TurnBot, by_name, in_turn
from tests.support.games import Script, asked, play, pokemon, team

VGC = "gen9championsvgc2026regmb"
SHORT = {"turn_cap": 5}


class Gateway:
    """A launcher whose command only tells us its URL."""

    def __init__(self, launcher, url, stack):
        self.launcher, self.url, self._stack = launcher, url, stack
        self.player = launcher.player("client", None)

    async def join(self, kind=Bot, **options):
        bot = await asyncio.to_thread(kind, self.url, **options)
        self._stack.push_async_callback(asyncio.to_thread, bot.__enter__().__exit__)
        return bot


@pytest.fixture
async def gateway(tmp_path):
    async with AsyncExitStack() as stack:

        async def start(format_id="gen9randombattle"):
            told = tmp_path / format_id
            launcher = Launcher(f"echo {{url}} > {told}; exec sleep 600", format_id)
            await stack.enter_async_context(aclosing(launcher))
            greeting = asyncio.create_task(launcher.hello())
            while not (told.exists() and told.read_text()):
                await asyncio.sleep(0.01)
            greeting.cancel()
            return Gateway(launcher, told.read_text().strip(), stack)

        yield start


@pytest.fixture(autouse=True)
def no_patience_at_the_end(monkeypatch):
    monkeypatch.setattr("pokeladder.bots.showdown.launcher.EXIT_SECONDS", 0)


def actions(log, side="p1"):
    return [d.action for d in log.decisions if d.side == side]


@pytest.mark.parametrize("kind", [Bot, TurnBot, SockJSBot])
async def test_a_client_plays_the_same_game_as_an_agent_that_chooses_alike(
    simulator, gateway, kind
):
    site = await gateway()
    bot = await site.join(kind, games=1)
    log = await play(simulator, site.player, "random")
    assert log.input_log == (await play(simulator, Script(), "random")).input_log
    await asyncio.to_thread(bot.join)
    assert bot.results == ["|win|Ash" if log.winner == "p1" else "|win|Rival"]
    assert len(bot.requests) == len(asked(log))


async def test_it_is_sent_its_own_channel_and_nothing_else(simulator, gateway):
    site, twin = await gateway("gen9ou"), Script()
    bot = await site.join(format="gen9ou", accepts=True, name="The Rival")
    await play(simulator, "random", site.player, format="gen9ou", **SHORT)
    await play(simulator, "random", twin, format="gen9ou", **SHORT)
    assert bot.lines("|player|") == ["|player|p1|Opponent||", "|player|p2|The Rival||"]
    own = [line.replace("P1", "Opponent").replace("P2", "The Rival") for line in twin.seen[-1].log]
    in_the_room = [frame.split("\n")[1:] for frame in bot.frames if frame.startswith(">")][1:]
    shown = [
        line
        for lines in in_the_room
        for line in lines
        if not line.startswith(("|request|", "|t:|"))
    ]
    # PokéChamp skips the first two lines of a turn.
    assert {lines[1][:4] for lines in in_the_room if lines[0] == "|"} == {"|t:|"}
    assert shown[: len(own)] == own == channel(own, "p2")
    for sent, seen in zip(bot.requests, twin.seen, strict=True):
        side = seen.request["side"] | {"name": "The Rival"}
        assert sent == seen.request | {"side": side, "rqid": sent["rqid"]}


async def test_a_bare_team_is_the_order_as_it_stands(simulator, gateway):
    site = await gateway("gen9ou")
    await site.join(TurnBot, format="gen9ou")
    log = await play(simulator, site.player, "random", format="gen9ou", **SHORT)
    assert actions(log)[0] == "team 123456"


@pytest.mark.parametrize("kind", [Bot, TurnBot])
async def test_an_illegal_choice_is_asked_once_more(simulator, gateway, kind):
    site, journal = await gateway(), Journal()
    bot = await site.join(kind, choose=in_turn("/move 9", "/move 2", "/move 9", "/switch Nobody"))
    log = await play(simulator, site.player, "random", journal=journal, **SHORT)
    assert [(d.source, d.cause) for d in asked(log)[:3]] == [
        *(("agent", None), ("autopilot", "illegal"), ("agent", None))
    ]
    assert actions(log)[0] == "move 2"
    assert "'move 9' is not" in bot.lines("|error|[Unavailable choice]")[0]


async def test_a_hidden_trap_is_told_in_the_simulators_words(simulator, gateway):
    own = team(pokemon("Skarmory", "roost,spikes", "sturdy"), pokemon("Mew", "pound"))
    foes = team(pokemon("Magnezone", "irondefense", "magnetpull"))
    site = await gateway("gen9ou")
    bot = await site.join(format="gen9ou", choose=in_turn("/team 12", "/switch Mew"))
    log = await play(simulator, site.player, "random", [own, foes], format="gen9ou", turn_cap=2)
    assert actions(log) == ["team 12", "switch 2", "move 1"]
    assert bot.lines("|error|") == [f"|error|{log.decisions[2].refused}"]


@pytest.mark.parametrize("kind", [Bot, TurnBot])
async def test_a_late_answer_is_not_taken_for_the_next(simulator, gateway, kind):
    def late(request):
        time.sleep(0.7)
        return "/move 3"

    site = await gateway()
    await site.join(kind, choose=in_turn(late, "/move 2"))
    log = await play(simulator, site.player, Script(), deadline_seconds=0.5, turn_cap=3)
    first, second = asked(log)[:2]
    assert (first.cause, second.action, second.source) == ("timeout", "move 2", "agent")


async def test_an_answer_that_never_comes_costs_one_decision(simulator, gateway, monkeypatch):
    monkeypatch.setattr(follower, "LEAST_WAIT_FOR_A_LATE_ANSWER", 0)
    site = await gateway()
    await site.join(choose=in_turn(None))
    log = await play(simulator, site.player, Script(), deadline_seconds=0.4, turn_cap=3)
    assert [d.source for d in asked(log)[:2]] == ["autopilot", "agent"]


async def test_a_stale_rqid_and_chat_are_dropped(simulator, gateway):
    def chatter(request):
        room = bot.frames[-1].partition("\n")[0][1:]
        bot.send(f"{room}|/choose move 4|{request['rqid'] - 1}")
        bot.send(f"{room}|move 3\n/me waves")
        return "/move 2"

    site, rival = await gateway(), Script()
    bot = await site.join(choose=in_turn(chatter))
    log = await play(simulator, site.player, rival, **SHORT)
    assert actions(log)[0] == "move 2"
    assert "waves" not in json.dumps([log.log, rival.seen[-1].log, bot.frames])


async def test_forfeit_is_a_resignation(simulator, gateway):
    def resign(request):
        bot.send(bot.frames[-1].partition("\n")[0][1:] + "|/forfeit")

    site = await gateway()
    bot = await site.join(choose=in_turn(by_name, resign), games=1)
    log = await play(simulator, site.player, "random")
    await asyncio.to_thread(bot.join)
    assert (log.winner, log.forfeits, bot.results) == (
        "p2",
        [Forfeit("p1", "resigned")],
        ["|win|Rival"],
    )


@pytest.mark.parametrize("kind", [Bot, TurnBot])
async def test_a_client_that_comes_back_is_fed_the_game_from_its_start(simulator, gateway, kind):
    site, journal = await gateway(), Journal()
    await site.join(kind, choose=in_turn("/move 2", by_name, by_name, HANG_UP))
    with pytest.raises(Unreachable):
        await play(simulator, site.player, "random", journal=journal, turn_cap=8)
    second = await site.join(kind, choose=in_turn("/move 4"))
    journal.waited["p1"] = 7
    log = await play(simulator, site.player, "random", journal=journal, turn_cap=8)
    twin = await play(simulator, Script("move 2"), "random", turn_cap=8)
    assert log.input_log == twin.input_log
    assert second.lines("|turn|")[:2] == ["|turn|1", "|turn|2"]
    # Its first answer was thrown away, and it was asked nothing else that the journal held.
    assert len(second.requests) == 1 + len(asked(log)[3:])
    assert [d.excused_ms is not None and d.latency_ms >= 7000 for d in asked(log)[:5]] == [
        *(False, False, False, True, False)
    ]


async def test_games_wait_in_line_for_clients_that_play_one_at_a_time(simulator, gateway):
    site = await gateway()
    await site.join()
    games = [
        asyncio.create_task(play(simulator, site.player, "random", match=f"m{n}", **SHORT))
        for n in range(3)
    ]
    logs = await asyncio.gather(*games)
    assert {d.source for log in logs for d in asked(log)} == {"agent"}


async def test_a_game_whose_client_has_gone_is_not_overtaken(simulator, gateway):
    """Or it would hold its foe's client, and the next game its own, for ever."""
    site, journal = await gateway(), Journal()
    await site.join(choose=in_turn(by_name, HANG_UP))
    first, second = (
        asyncio.create_task(play(simulator, site.player, "random", journal=kept, match=m, **SHORT))
        for m, kept in [("m1", journal), ("m2", None)]
    )
    with pytest.raises(Unreachable):
        await first
    await site.join()
    while not any(client.formats for client in site.launcher._lobby.clients):
        await asyncio.sleep(0.01)
    await play(simulator, site.player, "random", journal=journal, match="m1", **SHORT)
    assert not second.done()
    assert {d.source for d in asked(await second)} == {"agent"}


@pytest.mark.parametrize("open_sheets", [False, True])
async def test_sheets_are_shown_only_where_they_are_open(
    simulator, gateway, open_sheets, monkeypatch
):
    monkeypatch.setattr("pokeladder.bots.showdown.client.SHEETS_SECONDS", 0)
    site = await gateway(VGC)
    bot = await site.join(format=VGC, choose=in_turn("/team 6,5,4,3", then="/choose default"))
    log = await play(
        simulator, site.player, "random", format=VGC, open_sheets=open_sheets, turn_cap=2
    )
    assert actions(log)[0] == "team 6543"
    kinds = [line[:12] for line in bot.lines(("|showteam|", "|request|", "Rival rejected"))]
    assert not bot.lines("|raw|")
    expected = ["|showteam|p2", '|request|{"t', "|showteam|p1"]
    assert kinds[:3] == expected if open_sheets else kinds[:2] == ['|request|{"t', "Rival reject"]


async def test_a_team_that_is_not_used_and_a_wrong_format_are_named(gateway):
    site = await gateway()

    def talk():
        with connect(site.url, proxy=None) as line:
            line.send("|/utm Mew||||pound|||||||\n/search gen1ou")
            return [line.recv() for _ in range(4)][2:]

    assert await asyncio.to_thread(talk) == [
        "|popup|Teams are dealt here, so the team that it sent is not used.",
        "|popup|It asked for 'gen1ou', but plays gen9randombattle.",
    ]


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        (["|/ip"] * 2 * sockets.MESSAGES_AT_ONCE, "messages a second"),
        (["|" + "/ip\n" * 2 * sockets.MESSAGES_AT_ONCE], "messages a second"),
        (["|" + "x" * 70_000], "1009"),
        ([b"\0"], "binary"),
    ],
)
async def test_a_client_past_a_limit_is_dropped_and_told_why(gateway, messages, reason):
    site = await gateway()

    def talk():
        with connect(site.url, proxy=None) as line:
            for message in messages:
                line.send(message)
            while True:
                line.recv()

    with pytest.raises(ConnectionClosed, match=reason):
        await asyncio.to_thread(talk)


async def test_only_its_own_command_knows_the_way_in(gateway):
    site = await gateway()
    with pytest.raises(InvalidStatus, match="404"):
        await asyncio.to_thread(connect, site.url.replace("/showdown", "0/showdown"), proxy=None)
