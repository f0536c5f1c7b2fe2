"""Agents that a language model or a decision model plays for."""
