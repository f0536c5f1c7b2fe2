"""The agent interface and the game loop."""
