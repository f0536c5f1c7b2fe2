"""Games and situations that a command plays with no database, and what they show."""
