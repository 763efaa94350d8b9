"""What observes a system outside a run: the conformance check, the two probes, and the deltas."""
