"""Work that counts toward no rating: visitors' games, and runs of the situations."""
