"""Guesses about columns. They can refuse a file and advise a command, and never give a figure."""
