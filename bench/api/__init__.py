"""One module for each command, named as the command is. `crossjudge.bench` exports their functions."""
