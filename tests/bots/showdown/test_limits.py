"""What one connection may cost the process that holds it."""

import tracemalloc

import pytest
from aiohttp.test_utils import make_mocked_request

from pokeladder.bots.remote.protocol import MOST_GAMES_AT_ONCE
from pokeladder.bots.showdown import sockets
from pokeladder.bots.showdown.client import Client
from pokeladder.bots.showdown.lobby import Lobby


@pytest.fixture
async def client(monkeypatch):
    monkeypatch.setattr(sockets, "MESSAGES_A_SECOND", 0)
    return Client(Lobby(["gen9ou"]), make_mocked_request("GET", "/"), is_sockjs=False)


def messages_allowed(socket):
    return sum(1 for _ in iter(socket.count_a_message, False))


async def test_a_long_room_name_is_not_copied_for_each_line(client):
    tracemalloc.start()
    try:
        client.on_message("x" * 8000 + "|" + "\n" * 8000)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


async def test_all_of_its_games_may_answer_at_once(client):
    for _ in range(MOST_GAMES_AT_ONCE):
        client.send("a request", answers=1)
    assert messages_allowed(client.socket) == MOST_GAMES_AT_ONCE + sockets.MESSAGES_AT_ONCE


async def test_answers_cannot_be_saved_up_without_end(client):
    client.send("a request", answers=10 * sockets.MOST_ANSWERS_OWED)
    assert messages_allowed(client.socket) == sockets.MOST_ANSWERS_OWED + sockets.MESSAGES_AT_ONCE


async def test_a_challenge_that_it_can_draw_at_will_earns_it_no_messages(client):
    client._challenge()
    assert messages_allowed(client.socket) == sockets.MESSAGES_AT_ONCE


async def test_empty_frames_that_it_does_not_read_count_too(client, monkeypatch):
    monkeypatch.setattr(sockets, "MOST_UNSENT", 1000)
    for _ in range(1000):
        client.send("")
    assert client.socket.why_closed == "It does not read what it is sent."
