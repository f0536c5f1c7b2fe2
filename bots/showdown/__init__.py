"""Plays programs written for Showdown: its server's clients, and readers of its stream."""
