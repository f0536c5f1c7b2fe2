"""Backups that any later release can load, into SQLite or PostgreSQL."""
