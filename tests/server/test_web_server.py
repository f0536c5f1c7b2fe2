"""The real web server, in this process, and visitors who are slow, silent or too many."""

import gc
import http.client
import io
import json
import socket
import struct
import threading
import zipfile
from contextlib import ExitStack, suppress
from itertools import count
from urllib.parse import urlsplit

import pytest
from django.db import connection
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pokeladder.ladder.api import public
from pokeladder.ladder.reports import bundle
from pokeladder.server import connections, pages
from pokeladder.server.proxies import TRUSTED_PROXIES
from pokeladder.server.web_server import WebServer
from tests.support.lanes import enter, fresh
from tests.support.processes import LADDER, ask, until

pytestmark = pytest.mark.django_db(transaction=True)

PIECE = bytes(40_000)


@pytest.fixture
def port(ladder, monkeypatch):
    monkeypatch.setenv(TRUSTED_PROXIES, "127.0.0.1")
    server = WebServer("127.0.0.1", 0)
    yield urlsplit(server.url).port
    server.drain()


@pytest.fixture
def visit(port):
    """Opens a connection, and sends it these bytes."""
    with ExitStack() as stack:

        def start(data=b""):
            visitor = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            visitor.sendall(data)
            return visitor

        yield start


@pytest.fixture
def downloads(monkeypatch):
    """Makes bundles endless. For each that is open, how many pieces have been made."""
    made = {}

    def endless(_):
        key = object()
        try:
            for number in count(1):
                made[key] = number
                yield PIECE
        finally:
            del made[key]

    monkeypatch.setattr(public, "stream_bundle", endless)
    return made


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def answer(visitor):
    response = http.client.HTTPResponse(visitor)
    response.begin()
    return response.status, response.read()


def is_dropped(visitor):
    with suppress(ConnectionError):
        return visitor.recv(1) == b""
    return True


def test_stalled_downloads_hold_no_thread_and_are_not_made_ahead(port, visit, downloads):
    assert ask(port, "/health")[0] == 200
    threads = threading.active_count()
    readers = [visit(head(f"GET /{LADDER}/bundle")) for _ in range(3 * pages.THREADS)]
    until(lambda: len(downloads) == len(readers))
    # They take turns, so by the end of this the others have had a hundred each.
    assert len(visit(head(f"GET /{LADDER}/bundle")).makefile("rb").read(100 * len(PIECE)))
    assert sorted(downloads.values())[-2] < 25
    assert ask(port, "/health")[0] == 200 and threading.active_count() <= threads
    for reader in readers:
        reader.close()
    until(lambda: len(downloads) == 1)


def test_downloads_and_files_arrive_whole(port, ladder, record, client, monkeypatch):
    entrant = enter(ladder, "agent", matches=6)
    for _ in range(3):
        record(entrant, [True, False])
    monkeypatch.setattr(bundle, "LOGS_A_QUERY", 4)
    monkeypatch.setattr(pages, "BYTES_IN_MEMORY", 1000)
    logs = ask(port, f"/entrants/{entrant.pk}/games.jsonl")[2]
    assert len(list(map(json.loads, logs.splitlines()))) == fresh(entrant).games > 4
    assert (
        zipfile.ZipFile(io.BytesIO(ask(port, f"/{LADDER}/bundle")[2])).read("games.jsonl") == logs
    )

    whole = ask(port, f"/{LADDER}/games?limit=5")
    monkeypatch.setattr(public, "GAMES_AT_ONCE", 2)
    monkeypatch.setattr(public, "GAMES_A_PIECE", 2)
    _, headers, streamed = ask(port, f"/{LADDER}/games?limit=5")
    assert streamed == whole[2] and json.loads(streamed)["next"]
    assert headers["Content-Type"] == whole[1]["Content-Type"] and "Content-Length" not in headers

    sheet = "/static/admin/css/base.css"
    assert ask(port, sheet)[2] == b"".join(client.get(sheet).streaming_content)


def test_a_large_page_is_sent_though_no_temporary_file_can_be_made(port, monkeypatch, tmp_path):
    expected = ask(port, "/api/v1/openapi.json")[2]
    monkeypatch.setattr(pages, "BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    assert ask(port, "/api/v1/openapi.json")[2] == expected


def test_a_download_that_fails_does_not_look_whole(port, monkeypatch):
    monkeypatch.setattr(public, "stream_bundle", lambda _: (b"x" * (1 // n) for n in (1, 0)))
    with pytest.raises(http.client.IncompleteRead):
        ask(port, f"/{LADDER}/bundle")


def test_a_body_is_refused_unread_if_it_is_declared_too_large(visit):
    asking = head("POST /api/v1/agents", f"Content-Length: {10**9}", "Expect: 100-continue")
    assert visit(asking).recv(12) == b"HTTP/1.1 413"


def test_a_chunked_body_is_held_to_the_same_limits(visit, settings, monkeypatch):
    def post(size, end):
        start = head("POST /api/v1/agents", "Transfer-Encoding: chunked")
        return answer(visit(start + b"%x\r\n" % size + bytes(size) + end))

    assert post(10, b"\r\n0\r\n\r\n")[0] == 401
    status, body = post(70_000, b"\r\n0\r\n\r\n")
    assert status == 413 and b"64 KB" in body
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 0
    assert post(pages.BODY_MARGIN + 1, b"") == (413, b"The request is over 1 MB.")


def test_slow_senders_hold_no_thread(port, visit):
    start = head("POST /api/v1/agents", "Content-Length: 2") + b"{"
    senders = [visit(start) for _ in range(2 * pages.THREADS)]
    assert ask(port, "/health")[0] == 200
    senders[0].sendall(b"}")
    assert answer(senders[0])[0] == 401


def test_a_request_whose_visitor_has_left_by_its_turn_is_not_worked_on(port, visit, monkeypatch):
    ready, begun = threading.Event(), []
    monkeypatch.setattr(public, "leaderboard_sheet", lambda _: begun.append(1) or ready.wait(60))
    request = head(f"GET /{LADDER}/leaderboard.csv")
    busy = [visit(request) for _ in range(pages.THREADS)]
    until(lambda: len(begun) == len(busy))
    leaving = visit(request)
    leaving.shutdown(socket.SHUT_WR)
    assert is_dropped(leaving)
    # The server has dealt with that by the time it refuses this, which takes no thread.
    assert answer(visit(head("POST /", f"Content-Length: {10**9}")))[0] == 413
    ready.set()
    assert {answer(visitor)[0] for visitor in busy} == {ask(port, "/health")[0]} == {200}
    assert len(begun) == len(busy)


def test_a_header_with_underscores_does_not_pass_for_another(visit):
    assert answer(visit(head("GET /health", "Content-Encoding: gzip")))[0] == 415
    assert answer(visit(head("GET /health", "Content_Encoding: gzip")))[0] == 200


def test_a_full_server_drops_the_quietest_connection(port, visit, monkeypatch):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 3)
    first, second, third = (visit(head("GET /health")) for _ in range(3))
    assert [answer(visitor)[0] for visitor in (first, second, third)] == [200] * 3
    for visitor in (first, third):
        visitor.sendall(head("GET /health"))
        assert answer(visitor)[0] == 200
    assert ask(port, "/health")[0] == 200
    assert is_dropped(second)
    first.sendall(head("GET /health"))
    assert answer(first)[0] == 200


def test_silent_visitors_are_dropped_but_not_one_who_waits_for_us(visit, downloads, monkeypatch):
    monkeypatch.setattr(connections, "SILENCE_SECONDS", 1)
    ready = threading.Event()
    monkeypatch.setattr(public, "leaderboard_sheet", lambda _: ready.wait(60) and b"late")
    waiting = visit(head(f"GET /{LADDER}/leaderboard.csv"))
    assert visit(head(f"GET /{LADDER}/bundle")).recv(20_000)
    until(lambda: downloads)
    unfinished = (b"", b"GET / HT", head("POST /", "Content-Length: 2"))
    assert all(map(is_dropped, list(map(visit, unfinished))))
    until(lambda: not downloads)
    ready.set()
    assert answer(waiting) == (200, b"late")


def test_a_websocket_is_understood_and_turned_away(port):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{port}/", proxy=None)


def test_requests_may_be_sent_ahead_but_not_without_limit(visit):
    request = head("GET /health")
    answers = visit(2 * request + head("GET /health", "Connection: close")).makefile("rb").read()
    assert answers.count(b"HTTP/1.1 200") == 3
    hasty = visit()
    hasty.settimeout(10)
    with pytest.raises(ConnectionError):
        hasty.sendall(request * (2**25 // len(request)))


@pytest.mark.parametrize("upgrade", [(), ("Connection: Upgrade", "Upgrade: websocket")])
def test_no_timer_keeps_a_connection_that_has_ended(port, visit, upgrade):
    def kept():
        gc.collect()
        ours = (one for one in gc.get_objects() if type(one) is connections.Connection)
        return sum(one.server[1] == port for one in ours)

    visitor = visit(head("GET /health", *upgrade))
    assert answer(visitor)[0] == (400 if upgrade else 200)
    # With a reset, not a goodbye.
    visitor.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    visitor.close()
    until(lambda: not kept(), 10)


def test_a_full_server_tells_the_visitors_behind_a_proxy_apart(port, visit, monkeypatch):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 4)
    ready, begun = threading.Event(), []
    monkeypatch.setattr(public, "leaderboard_sheet", lambda _: begun.append(1) or ready.wait(60))
    honest = visit(head("GET /health", "X-Forwarded-For: 192.0.2.1"))
    assert answer(honest)[0] == 200
    for _ in range(3):
        visit(head(f"GET /{LADDER}/leaderboard.csv", "X-Forwarded-For: 192.0.2.2"))
    until(lambda: len(begun) == 3)
    try:
        assert ask(port, "/health", X_Forwarded_For="192.0.2.3")[0] == 200
        honest.sendall(head("GET /health"))
        assert answer(honest)[0] == 200
    finally:
        ready.set()


def test_a_page_does_not_wait_behind_all_that_another_visitor_has_asked(visit, monkeypatch):
    turns, begun = threading.Semaphore(0), []
    monkeypatch.setattr(
        public, "leaderboard_sheet", lambda _: begun.append(1) or turns.acquire(timeout=60)
    )
    request = head(f"GET /{LADDER}/leaderboard.csv", "X-Forwarded-For: 192.0.2.2")
    many = [visit(request) for _ in range(3 * pages.THREADS)]
    until(lambda: len(begun) == pages.THREADS)
    honest = visit(head("GET /health", "X-Forwarded-For: 192.0.2.1"))
    honest.settimeout(10)
    # The server has queued that by the time it refuses this, which takes no thread.
    assert answer(visit(head("POST /", f"Content-Length: {10**9}")))[0] == 413
    turns.release()
    try:
        assert answer(honest)[0] == 200
    finally:
        turns.release(len(many))
    assert {answer(visitor)[0] for visitor in many} == {200}


def test_a_download_does_not_inherit_a_dead_database_connection(port, visit, monkeypatch):
    broken = threading.Event()

    def outlives_the_database(_):
        connection.ensure_connection()
        connection.connection.close()
        broken.set()
        while True:
            yield PIECE

    with monkeypatch.context() as patched:
        patched.setattr(public, "stream_bundle", outlives_the_database)
        visit(head(f"GET /{LADDER}/bundle"))
        assert broken.wait(60)
    assert zipfile.ZipFile(io.BytesIO(ask(port, f"/{LADDER}/bundle")[2])).testzip() is None
