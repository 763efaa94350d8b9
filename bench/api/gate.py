"""`gate`: verdicts from a file, through the same scorer as a real run's."""

from functools import partial
from pathlib import Path

from crossjudge.bench.grading.answer_file import Columns, Paths, as_paths, read_answers
from crossjudge.bench.grading.verdicts import verdict_records
from crossjudge.bench.results.run import HARNESS_VERSION, score_given
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.spec import DatasetInfo, ModelInfo, RunSpec, VerdictSource
from crossjudge.manifests.secrets import watch_environment

SAMPLE_VERDICTS = Path(__file__).parent.with_name("samples") / "verdicts.jsonl"


def gate(
    verdicts: Paths | None = None,
    out: str | Path | None = None,
    *,
    conflict_of_interest: str | None = None,
    columns: Columns | None = None,
) -> Manifest:
    """Scores injected verdicts; with no file, the example that ships."""
    watch_environment()
    paths = as_paths(verdicts or SAMPLE_VERDICTS)
    as_records = partial(verdict_records, place=paths[0])
    file = read_answers(paths, columns=columns, needs_answers=False, check=as_records)
    records = as_records(file)
    judges = sorted(records[0].verdicts)
    spec = RunSpec(
        harness_version=HARNESS_VERSION,
        verdict_source=VerdictSource.INJECTED,
        dataset=DatasetInfo(
            format="verdicts", sha256=file.sha256, questions=len(records), available=len(records)
        ),
        judges=tuple(ModelInfo(name=judge) for judge in judges),
        columns=dict(file.columns),
    )
    rows = ((record, None) for record in records)
    manifest = score_given(spec, rows, Path(out) if out else None, conflict_of_interest)
    if out:
        # Imported here, as `gate` without a folder has no use for Jinja and has to be quick.
        from crossjudge.bench.reports.run_report import write_report

        write_report(Path(out), manifest)
    return manifest
