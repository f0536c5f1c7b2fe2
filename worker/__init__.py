"""What runs: claim a match, play it, store it."""
