"""Positions whose right plays the simulator has proved, and an agent's score on them."""
