"""Runs competitions. They only queue matches, which are played like any other."""
