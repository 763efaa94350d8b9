"""`import`: conversation logs as a dataset, with the user's questions or a model's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from crossjudge.adapters.protocol import is_dated
from crossjudge.bench.datasets.formats import native
from crossjudge.bench.datasets.logs import output
from crossjudge.bench.datasets.logs.conversation import Conversation, LeftOut
from crossjudge.bench.datasets.logs.histories import LoggedHistory, histories
from crossjudge.bench.datasets.logs.questions import own_questions
from crossjudge.bench.datasets.logs.reading import read_log
from crossjudge.bench.datasets.logs.sources import sources
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.files.fields import Fields
from crossjudge.bench.spec.commands import IMPORT
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import file_sha256, write_file
from crossjudge.manifests.schemas.base import NOT_MEASURED, figure
from crossjudge.manifests.schemas.imports import ImportedLogs, ModelWritten

QUESTIONS = 200


def import_logs(
    logs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    count: int = QUESTIONS,
    plan: bool = False,
    progress: Watcher | None = None,
    **options: Any,
) -> ImportedLogs:
    """`questions=FILE` joins the user's own, and `writer=MODEL` asks for about `count` more.

    With `plan`, nothing is written or paid for. A writer that stops early raises IncompleteError, and the
    same call resumes it.
    """
    settings, out, left_out = IMPORT.read(options), Path(out), LeftOut()
    if count < 1:
        raise BadInputError("--count", f"it is {count}", "Give 1 or more.")
    if out.is_dir():
        raise BadInputError(out, "this is a folder, and a file is needed", "Choose another `--out`.")
    journal = out.with_name(f"{out.name}.writing")
    paths = [Path(each) for each in ([logs] if isinstance(logs, str | Path) else logs)]
    found, layouts = _read(
        paths, [each.resolve() for each in (out, journal, settings.questions) if each], left_out
    )
    questions = own_questions(settings.questions, found) if settings.questions else {}
    records = output.records(found, questions)
    for record in records:
        native.FORMAT.read(Fields(f"{settings.questions or out}, history {record['id']!r}", record))
    text, planned, written = output.as_text(out, records), None, None
    output.check_replaceable(out, records, settings.writer if journal.exists() else None)

    if settings.writer:
        from crossjudge.bench.engine.tasks import wait_for
        from crossjudge.bench.writer.job import plan_of, writing_job
        from crossjudge.bench.writer.writing import write_questions

        job = writing_job(found, settings, count)
        if plan:
            planned = plan_of(job)
        else:
            result = wait_for(write_questions(job, journal, questions, progress))
            for record in records:
                record["questions"] = [*record["questions"], *result.questions[record["id"]]]
            written = ModelWritten(
                writer=job.writer,
                windows=len(job.windows),
                available_windows=job.available,
                kept=Counter(row["category"] for rows in result.questions.values() for row in rows),
                dropped=+result.dropped,
                spent=NOT_MEASURED if result.spent is None else figure(result.spent),
                guessed=result.guessed,
            )
            text = output.as_text(out, records)
            output.check_replaceable(out, records)
    if not plan:
        write_file(out, text)
    sessions = [session for history in found for session in history.sessions]
    return ImportedLogs(
        sha256=None if plan else file_sha256(out),
        conversations=layouts,
        histories=len(found),
        sessions=len(sessions),
        undated_sessions=sum(not is_dated(session.time) for session in sessions),
        turns=sum(len(session.turns) for session in sessions),
        questions=sum(len(record["questions"]) for record in records),
        left_out=dict((+left_out).most_common()),
        model_written=written,
        plan=planned,
    )


def _read(paths: list[Path], own: list[Path], left_out: LeftOut) -> tuple[list[LoggedHistory], Counter[str]]:
    layouts: Counter[str] = Counter()

    def conversations() -> Iterator[Conversation]:
        for path in paths:
            for name, text in sources(path, left_out, own):
                for layout, conversation in read_log(name, text, left_out):
                    layouts[layout] += 1
                    yield conversation

    if not (found := histories(conversations(), left_out)):
        counts = ", ".join(f"{what}: {count:,}" for what, count in (+left_out).most_common(5))
        cause = "there is no message to import" + f" ({counts})" * bool(counts)
        remedy = "Give logs in a layout that docs/importing.md lists."
        raise BadInputError(", ".join(map(str, paths)) or "the logs", cause, remedy)
    return found, layouts
