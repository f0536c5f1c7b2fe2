"""Agents behind a URL: the protocol, its client, and the guard on what is dialled."""
