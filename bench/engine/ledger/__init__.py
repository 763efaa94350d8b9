"""The ledger of a run: one journal, one cap and one throttle, however many processes work."""
