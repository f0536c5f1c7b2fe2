"""Holds the connections of inbound agents, in each web process, and lends them to the workers."""
