"""`deltas`: what each optional factor of `recall` does to a ranking."""

from pathlib import Path

from crossjudge.bench.checks.deltas.examples import EXAMPLES
from crossjudge.bench.checks.deltas.trials import run_trial
from crossjudge.bench.results.deltas import write_deltas
from crossjudge.manifests.schemas.deltas import DeltasManifest


def measure_deltas(out: str | Path | None = None) -> DeltasManifest:
    """Measures the five factors, with no model. With `out`, the records and manifest are written there."""
    return write_deltas([run_trial(example) for example in EXAMPLES], None if out is None else Path(out))
