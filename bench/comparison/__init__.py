"""Runs head to head: paired tests, wins, ranks and regressions."""
