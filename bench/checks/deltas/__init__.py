"""`crossjudge deltas`: what each optional factor of `recall` does to a ranking."""
