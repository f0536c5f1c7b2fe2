"""Who plays whom next, and when an entrant stops."""
