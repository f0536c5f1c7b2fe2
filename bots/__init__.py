"""The agents: reference bots, and the client for HTTP endpoints."""
