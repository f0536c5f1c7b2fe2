"""The game loop as Gymnasium and PettingZoo environments."""
