"""Agents that connect to us. A worker calls them through the gateway that holds the connection."""
