"""Models that run on the operator's machine. They need the `local` extra."""
