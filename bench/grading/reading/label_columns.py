"""Which column of a file of labelled answers is which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crossjudge.bench.files.fields import Fields, fold
from crossjudge.bench.grading.reading.cells import as_text, verdict_in
from crossjudge.bench.grading.reading.names import Fit, Role, fit, is_inverted, words_of
from crossjudge.bench.scoring.rules import LATEST
from crossjudge.manifests.errors import BadInputError

_ROLES = ("question", "gold", "answer", "label", "verdict")
_OF_PEOPLE = frozenset(("human", "manual", "people", "person", "expert"))
_ONE_OF_THEM = frozenset(("annotator", "rater", "labeller", "labeler"))
_BARE = ("label", "correct", "iscorrect", "verdict", "judgment", "judgement", "grade")


@dataclass(frozen=True)
class LabelColumns:
    question: str
    gold: str
    answer: str
    # With none, the label is that of most of the `people`.
    label: str | None
    people: Sequence[str]
    verdicts: Sequence[str]

    @property
    def taken(self) -> dict[str, str]:
        label = self.label or f"the majority of {', '.join(self.people)}"
        return {"question": self.question, "gold": self.gold, "answer": self.answer, "label": label}


def label_columns(path: Path, rows: Sequence[Fields], given: Mapping[str, Sequence[str]]) -> LabelColumns:
    names = [*dict.fromkeys(name for row in rows for name in row.record if words_of(name))]
    for role, chosen in given.items():
        if role not in _ROLES:
            raise BadInputError(f"--column {role}", "there is no such role", f"Use {', '.join(_ROLES)}.")
        if absent := [name for name in chosen if fold(name) not in map(fold, names)]:
            raise BadInputError(path, f"it has no column `{absent[0]}`", f"It has {', '.join(names)}.")
    free = [name for name in names if all(fold(name) not in map(fold, each) for each in given.values())]

    def one(role: str, found: Sequence[str]) -> str:
        if len(found := given.get(role) or found) != 1:
            cause = f"{' and '.join(found)} may each hold" if found else "no column is known to hold"
            raise BadInputError(path, f"{cause} the {role}", f"Name it with --column {role}=NAME.")
        free[:] = [name for name in free if name != found[0]]
        return found[0]

    def best(role: Role) -> list[str]:
        most = max((fit((name,), role) for name in free), default=Fit.NONE)
        return [name for name in free if most and fit((name,), role) is most]

    question, answer = one("question", best(Role.QUESTION)), one("answer", best(Role.ANSWER))
    # Beside the system's answer, a bare `answer` is the gold.
    gold = one("gold", best(Role.GOLD) or [name for name in free if fold(name) in ("answer", "answers")])
    judging = [name for name in free if _holds_verdicts(rows, name) and not is_inverted((name,))]
    people = [
        name for name in judging if {word.rstrip("s0123456789") for word in words_of(name)} & _ONE_OF_THEM
    ]
    judging = [name for name in judging if name not in people]
    labels = [name for name in judging if _OF_PEOPLE.intersection(words_of(name))]
    labels = labels or [name for name in judging if fold(name) == "label"]
    labels = labels or [name for name in judging if fold(name) in _BARE and not people]
    label = one("label", labels) if labels or given.get("label") or not people else None
    verdicts = [name for name in judging if name != label and _is_a_judges(name)]
    return LabelColumns(question, gold, answer, label, sorted(people), given.get("verdict") or verdicts)


def _holds_verdicts(rows: Sequence[Fields], name: str) -> bool:
    """In most of its cells. A list is told by its first, and a scale such as 1 to 5 holds none."""
    cells = [text for row in rows if (text := as_text(row.record.get(name)).partition(",")[0].strip("[]'\""))]
    others = [cell for cell in cells if not verdict_in(cell)]
    return 2 * len(others) < len(cells) and not any(cell.replace(".", "").isdecimal() for cell in others)


def _is_a_judges(name: str) -> bool:
    """Not a flag, such as `is_abstention`."""
    is_a_model = LATEST.names.family(name) or {"llm", "model"}.intersection(words_of(name))
    return bool(is_a_model) or fit((name,), Role.VERDICT) > Fit.WEAK
