"""The mechanical deltas of `recall`."""

from collections.abc import Iterator
from pathlib import Path

from crossjudge.bench.reports.blocks import Block, Heading, Row, Table, Text
from crossjudge.bench.reports.words import written_to
from crossjudge.manifests.schemas.deltas import DeltasManifest


def deltas_blocks(manifest: DeltasManifest, folder: Path | None = None) -> Iterator[Block]:
    yield Heading("Each optional factor of recall, off and on")
    rows: list[Row] = [
        [d.factor, d.measure, _word(d.off), _word(d.on), Text(_word(d.shown), "good" if d.shown else "bad")]
        for d in manifest.deltas.values()
    ]
    yield Table(["Factor", "Mechanical delta", "off", "on", "as specified"], rows, prose=True)
    yield Text(manifest.note)
    yield from written_to(folder)


def _word(reading: object) -> str:
    return ("yes" if reading else "no") if isinstance(reading, bool) else str(reading)
