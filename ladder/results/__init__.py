"""Turns finished games into running totals, and those into ratings."""
