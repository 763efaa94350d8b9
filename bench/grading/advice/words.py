"""What the words in a column's name suggest."""

import re
from functools import lru_cache

from crossjudge.bench.grading.reading.names import Column, Role


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


JUDGING = _set(
    "judge judged judges judgment judgments judgement eval evaluation autoeval grader llm regraded rejudged"
)
SYSTEMS = _set("system model method provider agent baseline variant")
# True or false under these may say only whether a step ran.
STEPS = _set("success ok status judged graded failed skipped parsed valid invalid done used needs unanimous")
# An `answer` beside these may be a dataset's own.
OF_A_DATASET = _set("evidence adversarial haystack retrieved recall")
_SUGGESTING = {
    Role.ID: _set("id uid uuid key idx index no number"),
    Role.QUESTION: _set("question query q prompt input"),
    Role.GOLD: _set("gold golden golds gt truth reference references ref expected target ideal standard"),
    Role.ANSWER: _set(
        """answer answers ans hypothesis hyp prediction predictions predicted pred response output reply
        generated generation completion actual submission"""
    ),
    Role.VERDICT: _set(
        """verdict verdicts correct correctness grade graded label pass passed accuracy acc score scores mark
        result rating match success outcome ok right wrong incorrect status"""
    )
    | JUDGING,
    Role.CATEGORY: _set("category cat type ability"),
    Role.HISTORY: _set("conv conversation"),
    Role.JUDGE: _set("judge grader evaluator"),
    Role.TRIAL: _set("trial run seed rep repetition iteration"),
}
# What harnesses keep beside an answer and its verdict.
_BESIDE = _set(
    """context contexts memories retrieved retrieval search recall precision hit hits evidence source sources
    session sessions haystack prompt reason reasoning rationale explanation thought thinking comment note
    notes error errors time date timestamp latency duration seconds ms token tokens usage cost count num total
    length len size f1 bleu bleu1 rouge em exact bert meteor similarity ndcg mrr confidence adversarial
    abstention rubric aside failure cause fault difficulty speaker cached retries attempt trial run seed k id
    ids idx index name version provider dataset benchmark split options type kind mode format file path
    category language role marks criteria ordered has"""
)


@lru_cache(1024)
def words_of(column: Column) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(column)).casefold()
    return frozenset(re.findall(r"[^\W_]+", spaced) + re.findall(r"[^\W\d_]{3,}", spaced))


def is_beside(column: Column) -> bool:
    """Tells whether a column is named as something that has no role, such as a context or a metric."""
    parents = words_of(column[:-1]) - {"rubric", "run"}
    return not _BESIDE.isdisjoint(words_of(column[-1:]) | parents) or column[-1].lower().endswith("model")


def suggests(column: Column, role: Role) -> bool:
    words = words_of(column)
    if words.isdisjoint(_SUGGESTING[role]):
        return False
    if role is Role.ANSWER:
        others = (_SUGGESTING[Role.GOLD] | _SUGGESTING[Role.VERDICT]) - {"llm", "result", "eval"}
        return words.isdisjoint(others) and not is_beside(column)
    if role is Role.CATEGORY:
        return words.isdisjoint(_SUGGESTING[Role.ANSWER] | JUDGING | {"error", "memory", "retrieval"})
    return role not in (Role.GOLD, Role.VERDICT) or not is_beside(column)
