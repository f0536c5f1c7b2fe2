"""What a worker writes: answers, their cost, games and the live view."""
