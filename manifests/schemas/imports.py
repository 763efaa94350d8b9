"""What an import of conversation logs kept, and what it left out."""

from crossjudge.manifests.schemas.base import Omitted, Schema
from crossjudge.manifests.schemas.manifest import Dollars
from crossjudge.manifests.schemas.plan import Plan


class ModelWritten(Schema):
    writer: str
    # Those that the writer was shown, and those of all the histories.
    windows: int
    available_windows: int
    # By category, and by reason.
    kept: dict[str, int]
    dropped: dict[str, int]
    # Over all resumes.
    spent: Dollars
    # The dollars of that which rest on a guess.
    guessed: Omitted[float] = None


class ImportedLogs(Schema):
    # Of the dataset. A plan writes none.
    sha256: str | None
    # Those that were read, by layout.
    conversations: dict[str, int]
    histories: int
    sessions: int
    undated_sessions: int
    turns: int
    questions: int
    left_out: dict[str, int]
    # The fields of the logs that have a value, and from which nothing was read.
    unused_fields: list[str] = []
    model_written: Omitted[ModelWritten] = None
    plan: Omitted[Plan] = None
