"""No packet leaves: addresses are judged as text, or dialled through an injected socket."""

import socket

import pytest
from aiohttp.abc import AbstractResolver

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.remote.address_guard import ALLOWED_NETWORKS, LOOPBACK, Guard
from pokeladder.bots.remote.endpoint import Endpoint, new_signing_secret

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
    *("100.64.0.1", "224.0.0.1", "255.255.255.255", "198.18.0.1", "192.0.0.9", "::1", "::"),
    *("fe80::1%lo", "fc00::1", "ff0e::1", "::ffff:127.0.0.1", "::ffff:1.2.3.4", "::10.0.0.1"),
    *("64:ff9b::a00:1", "2002:a00:1::", "2001::1"),
]


class FixedResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"hostname": host, "port": port, "proto": 0, "flags": 0}
        return [
            found
            | {"host": address, "family": socket.AF_INET6 if ":" in address else socket.AF_INET}
            for address in self.addresses
        ]

    async def close(self):
        pass


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_only_public_addresses_pass(address):
    assert ALLOWED_NETWORKS in Guard().refusal(address)


def test_public_and_listed_addresses_pass(monkeypatch):
    monkeypatch.setenv(ALLOWED_NETWORKS, "10.1.0.0/16, 192.168.1.7")
    guard = Guard.from_environment()
    assert not any(map(guard.refusal, ["1.2.3.4", "2a00::1", "10.1.2.3", "192.168.1.7"]))
    assert all(map(guard.refusal, ["10.2.0.1", "192.168.1.8", "127.0.0.1"]))


def test_allowing_loopback_allows_nothing_else():
    assert [a for a in NOT_PUBLIC if not Guard(LOOPBACK).refusal(a)] == ["127.0.0.1", "::1"]


def test_a_bad_list_is_named(monkeypatch):
    monkeypatch.setenv(ALLOWED_NETWORKS, "office")
    with pytest.raises(UserError, match=ALLOWED_NETWORKS):
        Guard.from_environment()


@pytest.mark.parametrize(
    "url",
    [
        "file:///x",
        "agent.example",
        "http://",
        "http://a b/",
        "http://a:99999/",
        "http://[",
        "http://a/\0",
    ],
)
def test_a_url_that_cannot_be_dialled_is_refused_early(url):
    with pytest.raises(UserError, match="URL"):
        Guard().check_url(url)


@pytest.mark.parametrize(
    ("addresses", "expected"), [(["10.0.0.1"], set()), (["10.0.0.1", "2a00::1"], {socket.AF_INET6})]
)
async def test_a_name_is_judged_by_each_address_that_it_leads_to(addresses, expected):
    families = set()

    def no_socket(family, kind, protocol):
        families.add(family)
        raise OSError("this test opens no socket")

    async with Guard().session(FixedResolver(*addresses), no_socket) as session:
        with pytest.raises(Unreachable):
            await Endpoint(session, "http://agent.test/", new_signing_secret()).hello()
    assert families == expected


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_loopback_is_refused_unless_allowed(serve, host):
    server = serve()
    async with Guard().session() as session:
        with pytest.raises(Unreachable, match="not a public address"):
            await Endpoint(session, f"http://{host}:{server.port}/", new_signing_secret()).hello()
    assert server.messages == []
