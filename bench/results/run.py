"""Writing a run folder: first the records and events, then the manifest that is scored from them."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from crossjudge.bench.scoring.run import score_run
from crossjudge.manifests.errors import CrossjudgeError
from crossjudge.manifests.folder import (
    EVENTS,
    JOURNAL,
    RECORDS,
    TRANSCRIPTS,
    as_line,
    claim,
    contents,
    file_sha256,
    occupied,
    read_lines,
    replacing,
    write_manifest,
)
from crossjudge.manifests.schemas.events import Declared, Event, Opened
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import Protocol
from crossjudge.manifests.schemas.records import Record, Transcript
from crossjudge.manifests.text import well_formed

HARNESS_VERSION = version("crossjudge")
Row = tuple[Record, Transcript | None]


def opening(protocol: Protocol) -> Opened:
    return Opened(time=datetime.now(UTC).replace(microsecond=0), protocol=protocol)


def write_run(folder: Path, rows: Iterable[Row], events: Iterable[Event]) -> Manifest:
    with replacing(folder / EVENTS) as file:
        file.writelines(map(as_line, events))
    with replacing(folder / RECORDS) as records, replacing(folder / TRANSCRIPTS) as transcripts:
        for record, transcript in rows:
            if transcript:
                transcripts.write(line := as_line(transcript))
                # Of the line as written, since the secret guard may have changed it.
                sha256 = Transcript.model_validate_json(line).sha256()
                record = record.model_copy(update={"transcript_sha256": sha256})
            records.write(as_line(record))
    # Scored from the files as written, by the very code that `verify` runs.
    manifest = recompute(folder)
    write_manifest(folder, manifest)
    return manifest


def score_given(
    protocol: Protocol,
    rows: Iterable[Row],
    out: Path | None,
    conflict_of_interest: str | None = None,
    kept: Iterable[Event] = (),
) -> Manifest:
    """Scores records that have their verdicts already. `out` may hold an earlier scoring of the same.

    `kept` are the events that go with those verdicts, such as their judges' audit.
    """
    events: Sequence[Event] = [opening(protocol), *kept]
    if statement := well_formed(conflict_of_interest or "").strip():
        events = [*events, Declared(statement=statement)]
    if out is None:
        with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
            return write_run(Path(scratch), rows, events)
    if contents(out) and not _holds(out, protocol):
        raise occupied(out)
    with claim(out, marks=[EVENTS]):
        manifest = write_run(out, rows, events)
        # Imported here, as `gate` without a folder has no use for Jinja and has to be quick.
        from crossjudge.bench.reports.run_report import write_report

        write_report(out, manifest)
        return manifest


def _holds(folder: Path, protocol: Protocol) -> bool:
    try:
        opened = next(read_events(folder), None)
    except CrossjudgeError:
        return False
    same = isinstance(opened, Opened) and json.loads(as_line(opened.protocol)) == json.loads(
        as_line(protocol)
    )
    return same and not (folder / JOURNAL).exists()


def read_records(folder: Path) -> Iterator[Record]:
    return read_lines(folder / RECORDS, TypeAdapter(Record))


def read_events(folder: Path) -> Iterator[Event]:
    return read_lines(folder / EVENTS, TypeAdapter(Event))


def recompute(folder: Path) -> Manifest:
    files = {name: file_sha256(folder / name) for name in (RECORDS, EVENTS)}
    return score_run(read_records(folder), read_events(folder), files)
