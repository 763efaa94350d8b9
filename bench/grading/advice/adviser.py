"""The doubts about a file's columns, and the refusal that advises their likeliest reading."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence

from crossjudge.bench.datasets.key import AnswerKey, Known
from crossjudge.bench.datasets.releases import wording
from crossjudge.bench.grading.advice.words import suggests
from crossjudge.bench.grading.reading.cells import verdict_in
from crossjudge.bench.grading.reading.names import Column, Role, shown
from crossjudge.bench.grading.reading.table import NO_COLUMN, ColumnTable, Named
from crossjudge.manifests.errors import BadInputError, UnnamedColumnsError
from crossjudge.manifests.schemas.base import Verdict
from crossjudge.manifests.secrets import scrub_keys
from crossjudge.manifests.text import brief

# A column is the golds, or is verdicts, if this share of its cells is.
NEARLY_ALL = 0.9
_CANDIDATES, _SAMPLES, _SAMPLE_LENGTH = 6, 3, 40


class Adviser:
    """Collects doubts about the roles that are not `settled`. Any one of them refuses the file.

    It puts the likeliest columns in the table as it goes, so that one refusal names all that has to be named.
    """

    def __init__(self, table: ColumnTable, settled: Collection[str], key: AnswerKey | None = None) -> None:
        self.table, self.settled, self.key = table, settled, key
        # By role, why it is in doubt and the columns that may have it.
        self.doubts: dict[str, tuple[str, Sequence[Column]]] = {}
        self.golds: list[set[str]] = []

    def doubt(self, role: str, cause: str, candidates: Sequence[Column], likeliest: Sequence[Column]) -> None:
        self.doubts[role] = cause, [*dict.fromkeys([*likeliest, *candidates])][:_CANDIDATES]
        self.table.roles[role] = [*likeliest]

    def advised(self) -> Named:
        return {role: [*map(shown, self.table.roles[role])] or [NO_COLUMN] for role in self.doubts}

    def refusal(self, given: Named, fault: BadInputError | None = None) -> BadInputError:
        """`fault` is why the likeliest reading would be refused in its turn, and so is not advised."""
        cause = "; ".join(cause for cause, _ in self.doubts.values())
        remedy = "--column ROLE=NAME settles that.\n"
        for role, (_, candidates) in self.doubts.items():
            for column in candidates:
                texts = [*dict.fromkeys(filter(None, self.table.texts(column)))][:_SAMPLES]
                samples = ", ".join(brief(scrub_keys(text[:1000]), _SAMPLE_LENGTH) for text in texts)
                remedy += f"  {role} in {shown(column)}? {samples or 'blank'}\n"
        if fault:
            remedy += f"The likeliest reading is refused too. {fault}"
            return BadInputError(self.table.place, cause, remedy)
        return advising(self.table.place, cause, remedy, {**given, **self.advised()})

    def learn_golds(self) -> None:
        """Keeps each row's gold in every spelling. A question that several histories ask may have several."""
        table, key = self.table, self.key
        if not key:
            own = table.roles.get(Role.GOLD) or table.documented(Role.GOLD)
            self.golds = [{wording(gold)} - {""} for gold in table.texts(*own)]
        elif not self.golds:
            keys = (table.texts(*table.roles[role]) for role in (Role.ID, Role.QUESTION))
            rows = zip(table.rows, *keys, strict=True)
            self.golds = [_spellings(key.find(name or row.key, text)) for row, name, text in rows]

    def like_golds(self, *columns: Column) -> float:
        """Returns the share of the rows with a known gold in which the cell is that gold."""
        pairs = [pair for pair in zip(self.table.texts(*columns), self.golds, strict=True) if pair[1]]
        same = sum(
            len(text) < 4 * max(map(len, golds)) + 50 and wording(text) in golds for text, golds in pairs
        )
        return same / len(pairs) if pairs else 0

    def suggesting(self, role: Role) -> list[Column]:
        free = [] if role in self.settled else self.table.free()
        return [column for column in free if suggests(column, role) and any(self.table.texts(column))]

    def variety(self, column: Column) -> int:
        return len(set(self.table.texts(column)))

    def makes_groups(self, column: Column) -> bool:
        return 2 * self.variety(column) <= len(self.table.rows)

    def holds_verdicts(self, column: Column) -> bool:
        said = set(map(verdict_in, self.table.values(column))) - {None, Verdict.INVALID}
        return bool(said) and self.table.readable(column) >= NEARLY_ALL


def advising(place: object, cause: str, remedy: str, columns: Named) -> BadInputError:
    error = UnnamedColumnsError(place, cause, remedy)
    error.columns = {str(role): [*names] for role, names in columns.items()}
    error.args = (str(place), cause, f"{remedy}The likeliest reading is {shlex.join(error.flags)}")
    return error


def _spellings(questions: Iterable[Known]) -> set[str]:
    """A multiple-choice gold may be given by its letter, its text or both."""
    golds: set[str] = set()
    for question in questions:
        lettered = re.fullmatch(r"\((\w)\) (.*)", question.gold, re.DOTALL)
        golds.update([question.gold, *question.accepted, " ".join(question.accepted)])
        golds.update(lettered.groups() if lettered else ())
    return set(map(wording, golds)) - {""}
