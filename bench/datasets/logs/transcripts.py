"""What the transcripts of coding agents share: the program writes its own text into the user's messages."""

from collections.abc import Callable, Sequence

from crossjudge.bench.datasets.logs.conversation import BY_A_PROGRAM, LogMessage
from crossjudge.bench.datasets.logs.messages import read_message
from crossjudge.bench.datasets.logs.survey import Survey
from crossjudge.bench.files.fields import Fields


def read_typed(message: Fields, survey: Survey, typed_in: Callable[[str], str]) -> list[LogMessage]:
    """Returns the turns of a user's message, with each of its texts cut down to what the user typed."""
    said, parts, was_cut = message.get("content"), [], False
    for part in said if isinstance(said, list) else [said]:
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str) and (typed := typed_in(text)) != text:
            was_cut = True
            parts += [typed.strip()] if typed.strip() else []
        else:
            parts.append(part)
    if was_cut:
        survey.left_out["passages that the program added to a message" if parts else BY_A_PROGRAM] += 1
    survey.use("content")
    return read_message(message, survey, parts) if parts or not was_cut else []


def named_in(lines: Sequence[Fields], survey: Survey, role: str) -> str:
    """Returns the first value of the field that `--column` names for the role, or a blank."""
    return next((label for line in lines if (label := survey.label(line, role))), "")
