"""What one player is shown, built from its own channel and request alone."""
