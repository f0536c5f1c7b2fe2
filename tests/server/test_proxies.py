"""What is believed of a proxy's headers."""

import asyncio
from contextlib import closing

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.server.proxies import TRUSTED_PROXIES, BehindProxies, trusted_proxies


def seen(peer, *hops, public=True):
    headers = [(b"x-forwarded-for", hop.encode()) for hop in hops if hop]
    headers += [(b"x-forwarded-proto", b"https"), (b"forwarded", b"for=198.51.100.1")]
    scope = {"type": "http", "client": (peer, 4711), "scheme": "http", "headers": headers}
    application = BehindProxies(lambda *_: asyncio.sleep(0), trusted_proxies(public=public))
    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(application(scope, None, None))
    assert not scope["headers"]
    return scope["client"][0], scope["scheme"]


@pytest.mark.parametrize(
    ("hops", "visitor"),
    [
        ("203.0.113.7", "203.0.113.7"),
        ("198.51.100.1, 203.0.113.7", "203.0.113.7"),
        ("198.51.100.1, 10.0.0.9, 203.0.113.7, 10.0.0.3", "203.0.113.7"),
        ("::ffff:203.0.113.7", "203.0.113.7"),
        ("203.0.113.7:4711", "203.0.113.7"),
        ("[2001:db8::7]:4711", "2001:db8::7"),
        ("2001:db8::7", "2001:db8::7"),
        ("198.51.100.1, nonsense", "10.0.0.2"),
        (None, "10.0.0.2"),
    ],
)
def test_the_visitor_is_the_first_stranger_that_a_trusted_proxy_saw(monkeypatch, hops, visitor):
    monkeypatch.setenv(TRUSTED_PROXIES, "10.0.0.0/24")
    assert seen("10.0.0.2", hops) == (visitor, "https")


def test_nobody_else_can_forge_an_address_or_the_scheme(monkeypatch, caplog):
    monkeypatch.setenv(TRUSTED_PROXIES, "10.0.0.0/24")
    assert seen("198.51.100.1", "203.0.113.7") == ("198.51.100.1", "http")
    assert seen("127.0.0.1", "203.0.113.7") == ("127.0.0.1", "http")
    assert TRUSTED_PROXIES in caplog.text


def test_loopback_is_the_proxy_by_default_on_a_public_site_alone():
    assert seen("127.0.0.1", "203.0.113.7") == ("203.0.113.7", "https")
    assert seen("127.0.0.1", "203.0.113.7", public=False) == ("127.0.0.1", "http")


def test_a_header_that_comes_twice_is_one_list():
    assert seen("127.0.0.1", "198.51.100.1", "203.0.113.7") == ("203.0.113.7", "https")


def test_a_wrong_list_of_proxies_is_named(monkeypatch):
    monkeypatch.setenv(TRUSTED_PROXIES, "*")
    with pytest.raises(UserError, match=TRUSTED_PROXIES):
        trusted_proxies(public=True)
