"""The kinds of result folder: claiming, writing, reading and verifying each."""
