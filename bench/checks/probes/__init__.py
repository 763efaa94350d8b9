"""Putting the questions to a system, and noting what it answers."""
