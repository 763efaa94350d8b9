"""`deltas`: what each optional factor of `recall` does to a ranking."""

import hashlib
from pathlib import Path

from crossjudge.bench.checks.deltas.examples import EXAMPLES
from crossjudge.bench.checks.deltas.trials import run_trial
from crossjudge.bench.scoring.deltas import score_deltas
from crossjudge.manifests.errors import CheckFailedError
from crossjudge.manifests.folder import (
    MANIFEST,
    RECORDS,
    as_line,
    claim,
    occupied,
    read_manifest,
    replacing,
    write_manifest,
)
from crossjudge.manifests.schemas.deltas import DeltasManifest


def measure_deltas(out: str | Path | None = None) -> DeltasManifest:
    """Measures the five factors, with no model. With `out`, the records and manifest are written there."""
    trials = [run_trial(example) for example in EXAMPLES]
    records = "".join(map(as_line, trials))
    manifest = score_deltas(trials, {RECORDS: hashlib.sha256(records.encode()).hexdigest()})
    if out is not None:
        folder = Path(out)
        with claim(folder, [MANIFEST]):
            if (folder / MANIFEST).exists() and not _holds_deltas(folder):
                raise occupied(folder)
            # The manifest goes first: it marks the folder as ours if this is interrupted.
            write_manifest(folder, manifest)
            with replacing(folder / RECORDS) as file:
                file.write(records)
    return manifest


def _holds_deltas(folder: Path) -> bool:
    try:
        return read_manifest(folder).get("kind") == "deltas"
    except CheckFailedError:
        return False
