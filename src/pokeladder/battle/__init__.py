"""The referee: Showdown's simulator, what a player sees, the game loop and the game log."""
