"""Learns the visitor's address and scheme from the operator's proxy, and from nobody else."""

import logging
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pokeladder.bots.remote.address_guard import LOOPBACK, Networks, listed_networks

logger = logging.getLogger(__name__)

TRUSTED_PROXIES = "POKELADDER_TRUSTED_PROXIES"


def trusted_proxies(*, public: bool) -> Networks:
    return listed_networks(TRUSTED_PROXIES) or (LOOPBACK if public else ())


class BehindProxies:
    """Waitress's own handling trusts one address or all, and cannot read ::ffff:1.2.3.4."""

    def __init__(self, application: WSGIApplication, proxies: Networks) -> None:
        self._application, self._proxies = application, proxies
        self._warned = False

    def __call__(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        forwarded = {
            name.removeprefix("HTTP_X_FORWARDED_"): environ.pop(name)
            for name in list(environ)
            if name.startswith(("HTTP_X_FORWARDED_", "HTTP_FORWARDED"))
        }
        peer = _address(environ["REMOTE_ADDR"])
        if peer and self._trusts(peer):
            visitor = self._visitor(peer, forwarded.get("FOR", ""))
            environ["REMOTE_ADDR"] = environ["REMOTE_HOST"] = str(visitor)
            if forwarded.get("PROTO", "").rpartition(",")[2].strip().lower() == "https":
                environ["wsgi.url_scheme"] = "https"
        elif forwarded and not self._warned:
            self._warned = True
            logger.warning("Ignoring what %s forwards: it is not in %s", peer, TRUSTED_PROXIES)
        return self._application(environ, respond)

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
