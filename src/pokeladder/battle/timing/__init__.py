"""Keeps our own delays out of an agent's measured latency."""
