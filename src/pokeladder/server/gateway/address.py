"""Where a worker can reach this web process."""

import os
import socket
from ipaddress import ip_address

from django.db import connection


def address_for_workers(listener: socket.socket) -> str:
    """If we listen everywhere, the address by which we reach the database, as workers must too."""
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if listener.family == socket.AF_INET6 else "127.0.0.1"
        if connection.vendor == "postgresql":
            connection.ensure_connection()
            with socket.socket(fileno=os.dup(connection.connection.fileno())) as line:
                host = line.getsockname()[0] if line.family == listener.family else host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
