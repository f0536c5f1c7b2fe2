"""Finished games: verifying them, going through them again, and bundling them."""
