"""`gate`: verdicts from a file, through the same scorer as a real run's."""

from itertools import product
from pathlib import Path

from crossjudge.bench.files.fields import Fields
from crossjudge.bench.files.table import table_rows
from crossjudge.bench.files.text import TextFile
from crossjudge.bench.results.run import HARNESS_VERSION, score_given
from crossjudge.judges.verdicts import verdict_named
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.base import Verdict
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import DatasetInfo, ModelInfo, Protocol, VerdictSource
from crossjudge.manifests.schemas.records import Record
from crossjudge.manifests.secrets import watch_environment
from crossjudge.manifests.text import brief

SAMPLE_VERDICTS = Path(__file__).parent.with_name("samples") / "verdicts.jsonl"
_COLUMNS = (("question_id",), ("category",), ("judge",), ("verdict",))
_WORDS = "Use correct, incorrect, failed or invalid; or yes/no, true/false, 1/0."


def gate(
    verdicts: str | Path | None = None,
    out: str | Path | None = None,
    *,
    conflict_of_interest: str | None = None,
) -> Manifest:
    """Scores injected verdicts; with no file, the example that ships."""
    watch_environment()
    file = TextFile(Path(verdicts or SAMPLE_VERDICTS))
    questions: dict[str, Record] = {}
    table = list(table_rows(file, _COLUMNS))
    spellings = {column: _spellings(table, column) for column in ("category", "judge")}
    for row in table:
        category, judge = (known[row.label(column).casefold()] for column, known in spellings.items())
        _take(row, category, judge, questions)
    if not questions:
        raise BadInputError(file.path, "it holds no verdict", "Give a row for each question and judge.")
    judges = sorted({judge for record in questions.values() for judge in record.verdicts})
    records = [questions[name] for name in sorted(questions)]
    for record, judge in product(records, judges):
        record.verdicts.setdefault(judge, Verdict.INVALID)
    protocol = Protocol(
        harness_version=HARNESS_VERSION,
        verdict_source=VerdictSource.INJECTED,
        dataset=DatasetInfo(
            format="verdicts", sha256=file.sha256, questions=len(records), available=len(records)
        ),
        judges=tuple(ModelInfo(name=judge) for judge in judges),
    )
    rows = ((record, None) for record in records)
    manifest = score_given(protocol, rows, Path(out) if out else None, conflict_of_interest)
    if out:
        # Imported here, as `gate` without a folder has no use for Jinja and has to be quick.
        from crossjudge.bench.reports.run_report import write_report

        write_report(Path(out), manifest)
    return manifest


def _spellings(table: list[Fields], column: str) -> dict[str, str]:
    """Names that differ in letter case alone are one, in lower case if any row has it so."""
    return {name.casefold(): name for name in sorted({row.label(column) for row in table})}


def _take(row: Fields, category: str, judge: str, questions: dict[str, Record]) -> None:
    question = row.label("question_id")
    if (verdict := verdict_named(word := row.label("verdict"))) is None:
        raise row.fault(f"{brief(word)} is no verdict", _WORDS)
    history = row.label("history", default=question)
    record = questions.setdefault(question, Record(id=question, history=history, category=category))
    for name, before, now in (
        ("category", record.category, category),
        ("history", record.history, history),
        (f"verdict of {judge}", record.verdicts.setdefault(judge, verdict), verdict),
    ):
        if before != now:
            cause = f"question {question} has the {name} `{now}` here and `{before}` in an earlier row"
            raise row.fault(cause, "The two rows contradict each other: remove or mend one.")
