"""mem0's memory-benchmarks: `evaluations`, each with an answer and a verdict at every retrieval cut-off."""

import re
from collections.abc import Sequence

from crossjudge.bench.grading.answers import AnswerFile, Source
from crossjudge.bench.grading.rows import answer_of, as_text, is_locomo, listed, named, part, passes_of
from crossjudge.manifests.errors import BadInputError, log


def read(source: Source) -> AnswerFile | None:
    rows = listed(source.document, "evaluations") or source.rows
    if not named(rows, "cutoff_results"):
        return None
    about = part(source.document, "metadata")
    cutoffs = sorted({key for row in rows for key in part(row, "cutoff_results").record}, key=_size)
    cutoff = _chosen(cutoffs, source.cutoff)
    answers = []
    for row in rows:
        result = part(part(row, "cutoff_results"), cutoff or "")
        passes = passes_of(about.get("judge_model"), result.get("judgment", "score"))
        answers.append(answer_of(row, result.get("generated_answer"), passes))
    reader = as_text(about.get("answerer_model"))
    return AnswerFile("mem0", answers, is_locomo(about.get("benchmark")), reader, cutoff)


def _chosen(cutoffs: Sequence[str], wanted: str | None) -> str | None:
    if wanted is None:
        if len(cutoffs) > 1:
            log.warning(
                "The file has answers at %s. The last is graded; --cutoff picks another.", ", ".join(cutoffs)
            )
        return cutoffs[-1] if cutoffs else None
    for cutoff in cutoffs:
        if wanted in (cutoff, cutoff.removeprefix("top_")):
            return cutoff
    raise BadInputError(f"--cutoff {wanted}", "the file has no such cut-off", f"Use {' or '.join(cutoffs)}.")


def _size(cutoff: str) -> tuple[float, str]:
    """One with no number, such as `all`, is the largest."""
    number = re.search(r"\d{1,9}", cutoff)
    return int(number[0]) if number else float("inf"), cutoff
