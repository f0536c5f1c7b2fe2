"""Whether the ladder is working, for its operator."""
