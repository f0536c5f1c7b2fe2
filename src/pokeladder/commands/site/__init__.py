"""The commands that run a ladder, and so use its database."""
