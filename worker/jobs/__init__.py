"""Each kind of work that a lane does."""
