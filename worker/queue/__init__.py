"""The database as the queue: who holds which work, and what must wait."""
