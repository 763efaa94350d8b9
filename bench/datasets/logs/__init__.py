"""Conversation logs, read into crossjudge's own format. A new layout is a module and a line in `reading`."""
