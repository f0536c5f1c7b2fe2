"""What is played: formats, clocks, teams and deals."""
