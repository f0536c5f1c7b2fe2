"""The statistics. Pure functions of results; nothing here knows what game was played."""
