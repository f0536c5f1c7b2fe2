"""Learns the visitor's address and scheme from the operator's proxy, and from nobody else."""

import logging
from ipaddress import IPv4Address, IPv6Address, ip_address

from pokeladder.bots.remote.address_guard import LOOPBACK, Networks, listed_networks
from pokeladder.server.pages import Application, Receive, Scope, Send

logger = logging.getLogger(__name__)

TRUSTED_PROXIES = "POKELADDER_TRUSTED_PROXIES"


def trusted_proxies(*, public: bool) -> Networks:
    return listed_networks(TRUSTED_PROXIES) or (LOOPBACK if public else ())


class BehindProxies:
    """It hides the headers from everything behind it."""

    def __init__(self, application: Application, proxies: Networks) -> None:
        self._application, self._proxies = application, proxies
        self._warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, scope["headers"] = scope["headers"], []
        forwarded: dict[bytes, str] = {}
        for name, value in headers:
            if name.startswith((b"x-forwarded-", b"forwarded")):
                forwarded[name] = f"{forwarded.get(name, '')},{value.decode('latin-1')}"
            else:
                scope["headers"].append((name, value))
        peer = _address(scope["client"][0]) if scope["client"] else None
        if peer and self._trusts(peer):
            scope["client"] = str(self._visitor(peer, forwarded.get(b"x-forwarded-for", ""))), 0
            scheme = forwarded.get(b"x-forwarded-proto", "").rpartition(",")[2]
            if scheme.strip().lower() == "https":
                scope["scheme"] = "https"
        elif forwarded and not self._warned:
            self._warned = True
            logger.warning("Ignoring what %s forwards: it is not in %s", peer, TRUSTED_PROXIES)
        await self._application(scope, receive, send)

    def _trusts(self, address: IPv4Address | IPv6Address) -> bool:
        return any(address in network for network in self._proxies)

    def _visitor(self, peer: IPv4Address | IPv6Address, hops: str) -> IPv4Address | IPv6Address:
        # Each proxy appends its own peer, so whatever precedes the first stranger is their word.
        for hop in map(_address, reversed(hops.split(","))):
            if hop is None or not self._trusts(peer):
                break
            peer = hop
        return peer


def _address(text: str) -> IPv4Address | IPv6Address | None:
    host = text.strip()
    # Some proxies add the port.
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
