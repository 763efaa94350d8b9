"""The folder of the deltas."""

from pathlib import Path

from pydantic import TypeAdapter

from crossjudge.bench.scoring.deltas import score_deltas
from crossjudge.manifests.folder import RECORDS, file_sha256, read_lines
from crossjudge.manifests.schemas.deltas import DeltasManifest, Trial


def recompute(folder: Path) -> DeltasManifest:
    trials = list(read_lines(folder / RECORDS, TypeAdapter(Trial)))
    return score_deltas(trials, {RECORDS: file_sha256(folder / RECORDS)})
