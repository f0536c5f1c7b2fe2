"""The one guard on user-supplied URLs. It judges the address dialled, whatever name led to it."""

import ipaddress
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Self

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.remote.dialling import WatchedSocket

ALLOWED_NETWORKS = "POKELADDER_ALLOWED_NETWORKS"
LONGEST_URL = 500
LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1/128"))
# Anything else in IPv6 is local or carries an IPv4 address inside (mapped, NAT64).
GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` passes these on some versions of Python: 6to4, Teredo and other protocol blocks.
NOT_PUBLIC = tuple(
    map(ip_network, ("2002::/16", "2001::/23", "3fff::/20", "192.0.0.0/24", "192.88.99.0/24"))
)

Networks = tuple[IPv4Network | IPv6Network, ...]


def listed_networks(variable: str) -> Networks:
    listed = os.environ.get(variable, "").replace(",", " ").split()
    try:
        return tuple(ip_network(network, strict=False) for network in listed)
    except ValueError as error:
        raise UserError(
            f"{variable} must list addresses or networks such as 192.168.1.0/24: {error}"
        ) from None


class AddressRefused(OSError):
    pass


@dataclass(frozen=True)
class Guard:
    """Allows public addresses, and those in `allowed`."""

    allowed: Networks = ()

    @classmethod
    def from_environment(cls, *, loopback: bool = False) -> Self:
        return cls(listed_networks(ALLOWED_NETWORKS) + (LOOPBACK if loopback else ()))

    def refusal(self, host: str) -> str | None:
        """Why this IP address may not be dialled, if it may not."""
        address = ipaddress.ip_address(host)
        if _is_public(address) or any(address in network for network in self.allowed):
            return None
        return (
            f"{address} is not a public address. "
            f"The ladder's operator can allow it by listing it in {ALLOWED_NETWORKS}."
        )

    def check_url(self, url: str) -> None:
        """Refuses early what could never be dialled. A host name is judged when it is."""
        if len(url) > LONGEST_URL:
            raise UserError(f"The URL is longer than {LONGEST_URL} characters.")
        try:
            parsed = URL(url)
            host = parsed.host if url.isprintable() and " " not in url else None
        except ValueError as error:
            raise UserError(f"That is not a usable URL: {error}.") from None
        if parsed.scheme not in ("http", "https") or not host:
            raise UserError("The URL must begin with http:// or https://, and have no spaces.")
        try:
            refusal = self.refusal(host)
        except ValueError:
            return
        if refusal:
            raise UserError(refusal)

    def session(
        self,
        resolver: AbstractResolver | None = None,
        open_socket: Callable[[int, int, int], socket.socket] = WatchedSocket,
    ) -> aiohttp.ClientSession:
        def judged_socket(address: aiohttp.AddrInfoType) -> socket.socket:
            family, kind, protocol, _, (host, *_) = address
            if refusal := self.refusal(str(host)):
                raise AddressRefused(0, refusal)
            return open_socket(family, kind, protocol)

        connector = aiohttp.TCPConnector(
            # Queueing for a pooled connection would count as the agent's latency.
            limit=0,
            # Shorter than any common server's, so that we never write to one it has just closed.
            keepalive_timeout=1,
            resolver=resolver,
            socket_factory=judged_socket,
        )
        return aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False
        )


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    special = address.is_multicast or any(address in network for network in NOT_PUBLIC)
    return address.is_global and not special
