"""What a column's name says of its role."""

import re
from enum import IntEnum, StrEnum
from functools import cache

from crossjudge.bench.files.fields import fold

# A column's keys, from the row down.
Column = tuple[str, ...]


class Role(StrEnum):
    ID = "id"
    QUESTION = "question"
    GOLD = "gold"
    ANSWER = "answer"
    VERDICT = "verdict"
    CATEGORY = "category"
    HISTORY = "history"
    JUDGE = "judge"


class Fit(IntEnum):
    NONE = 0
    # The name is also used for other things, as a bare `answer` is for the gold.
    WEAK = 1
    BY_ITS_WORDS = 2
    DOCUMENTED = 3


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Where a file has several, the first is taken.
DOCUMENTED = {
    Role.ID: ("question_id", "query_id", "qid", "id"),
    Role.QUESTION: ("question", "query"),
    Role.GOLD: (
        *("gold", "gold_answer", "gold_answers", "golden_answer", "ground_truth", "ground_truth_answer"),
        *("reference", "reference_answer", "expected_answer", "correct_answer"),
    ),
    Role.ANSWER: (
        *("hypothesis", "prediction", "generated_answer", "predicted_answer"),
        *("model_answer", "response", "output"),
    ),
    Role.VERDICT: (
        "verdict",
        "correct",
        "is_correct",
        "judgment",
        "grade",
        "llm_score",
        "llm_judgments",
        "label",
    ),
    Role.CATEGORY: ("category", "question_type"),
    Role.HISTORY: ("history", "sample_id", "conversation_id", "conversation_idx"),
    Role.JUDGE: ("judge", "judge_model"),
}
_ASKS = _set("question query q qa")
_NAMES = _set("id idx index uid uuid no number")
_GOLD = _set("gold golden golds gt truth groundtruth reference references ref expected target ideal standard")
_SAID = _set("hypothesis hyp prediction predictions predicted pred response output reply") | _set(
    "generated generation completion actual got submission"
)
_ANSWER = _set("answer answers ans")
_JUDGING = _set(
    "judge judged judgment judgments judgement judgements eval evaluation evaluator autoeval grader"
)
_VERDICT = _JUDGING | _set(
    """verdict verdicts correct correctness grade graded label pass passed accuracy acc accurate
    equivalent judges evaluations"""
)
_MAY_BE_A_VERDICT = _set("score scores result rating match success outcome ok right good accepted")
# True or false under these may say only whether a step ran.
_OF_A_STEP = _set(
    "success ok status judged graded failed skipped parsed valid invalid done called used enabled timeout"
)
_AGAINST = (_set("wrong"), _set("incorrect"), _set("not correct"))
# As a name's last word, these make it a fact about an answer or a verdict.
_ABOUT = _set("type kind mode method style strategy format file path category language lang found")
_OF_A_MODEL = _set("model llm name judge grader")
# Holders of a value, which say nothing of it.
_NEUTRAL = _set("text content value str string input inputs message choices")
# What harnesses keep beside an answer.
_BESIDE = _set(
    """context contexts memory memories retrieved retrieval search recall precision hit hits evidence source
    sources session sessions haystack prompt reason reasoning rationale explanation thought thinking comment
    note notes error errors status time times date timestamp latency duration seconds ms elapsed token tokens
    usage cost count num total length len size f1 bleu bleu1 rouge em exact bert meteor similarity ndcg mrr
    confidence adversarial abstention rubric aside failure cause fault difficulty speaker user cached retries
    attempt trial run seed k ids name version provider system dataset benchmark split choices options epoch
    turns docs chunks passages"""
)


@cache
def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def documented_rank(column: Column, role: Role) -> int | None:
    names = [fold(name) for name in DOCUMENTED[role]]
    return names.index(fold(column[0])) if len(column) == 1 and fold(column[0]) in names else None


def is_beside(column: Column) -> bool:
    """Whether it is named as something that has no role, such as a context or a metric."""
    *parents, leaf = map(words_of, column)
    if _BESIDE.intersection(leaf) - {"system", "user", "memory"} or leaf[-1:] in (("model",), ("llm",)):
        return True
    if _ABOUT.intersection(leaf[-1:]) or "category" in leaf:
        return True
    is_a_measure = any(
        {"usage", "tokens", "retrieval", "search", "context"}.intersection(each) for each in parents
    )
    return is_a_measure or (bool(leaf) and (_BESIDE.issuperset(leaf) or leaf[-1] in _NAMES))


def is_of_a_step(column: Column) -> bool:
    return not _OF_A_STEP.isdisjoint(words_of(column[-1])[-1:])


def is_about_judging(column: Column) -> bool:
    """Whether it speaks of judging with words that are no verdict's, as `needs_judge` does."""
    leaf = {word for word in words_of(column[-1]) if not word.isdigit()}
    vague = _JUDGING | {"accuracy", "acc"}
    known = vague | _ANSWER | _ASKS | _OF_A_MODEL | {"is", "final"}
    return bool(leaf & vague and leaf - known) and leaf.isdisjoint((_VERDICT | _MAY_BE_A_VERDICT) - vague)


def is_inverted(column: Column) -> bool:
    """Whether true in it means a wrong answer, as in `is_wrong`."""
    return {*words_of(column[-1])} - {"is", "answer"} - _JUDGING in _AGAINST


def may_hold_results(name: str) -> bool:
    """Of a list of objects in a row, such as several judges' verdicts or a reply's parts."""
    words = words_of(name)
    known = _VERDICT | _SAID | _set("runs trials votes scores responses choices content")
    return not known.isdisjoint(words) and _BESIDE.intersection(words) <= {"choices"}


@cache
def fit(column: Column, role: Role) -> Fit:
    if documented_rank(column, role) is not None:
        return Fit.DOCUMENTED
    # `question.text` is the question, and `meta.category` the category.
    named = [name for name in column if not (_NEUTRAL.issuperset(words_of(name)) or name.isdigit())] or [
        *column
    ]
    leaf, every = {*words_of(named[-1])}, {word for name in column for word in words_of(name)}
    if role in (Role.ID, Role.QUESTION, Role.CATEGORY, Role.HISTORY, Role.JUDGE):
        return _as_a_label(column, role, leaf, every)
    if is_beside(column):
        return Fit.WEAK if role is Role.VERDICT and every == {"status"} else Fit.NONE
    is_gold = every & _GOLD or (
        {"correct", "true", "original"} & leaf and _ANSWER & leaf and "is" not in leaf
    )
    is_it: object
    if role is Role.GOLD:
        is_it = is_gold and not every & _JUDGING and (leaf & _GOLD or leaf & (_ANSWER | _SAID))
        return Fit.BY_ITS_WORDS if is_it else Fit.NONE
    if role is Role.VERDICT:
        is_it = leaf & _VERDICT or (every & _VERDICT and leaf & _MAY_BE_A_VERDICT) or "verdicts" in every
        if is_about_judging(column):
            return Fit.WEAK
        is_it = is_it or is_inverted(column)
        return Fit.BY_ITS_WORDS if is_it else Fit.WEAK if leaf & _MAY_BE_A_VERDICT else Fit.NONE
    if is_gold or every & _VERDICT - {"eval", "evaluation"} or leaf & (_VERDICT | _ASKS | _MAY_BE_A_VERDICT):
        return Fit.NONE
    if leaf & {"has", "is"}:
        return Fit.NONE
    if leaf & _SAID or (leaf & _ANSWER and (leaf - _ANSWER - _NEUTRAL or every & _SAID)):
        return Fit.BY_ITS_WORDS
    return Fit.WEAK if leaf & _ANSWER else Fit.NONE


def _as_a_label(column: Column, role: Role, leaf: set[str], every: set[str]) -> Fit:
    is_it: object
    is_weak: object
    match role:
        case Role.ID:
            is_it = leaf & _NAMES and every & _ASKS and leaf <= _NAMES | _ASKS
            is_weak = leaf & {"id", "uid"} and leaf <= _NAMES | {"custom", "task", "item", "case", "example"}
        case Role.QUESTION:
            is_it = leaf & _ASKS - {"qa"} and leaf <= _ASKS | _NEUTRAL | {"user", "original"}
            is_it = is_it and not is_beside(column[:-1] or ("",))
            is_weak = leaf in ({"input"}, {"prompt"}, {"user", "input"})
        case Role.CATEGORY:
            is_it = "category" in leaf or ("type" in leaf and every & _ASKS)
            is_weak = leaf in ({"type"}, {"cat"})
        case Role.HISTORY:
            is_it, is_weak = {"conv", "conversation", "sample"} & leaf and leaf & _NAMES, False
        case _:
            is_it = every & _JUDGING and leaf & _OF_A_MODEL and leaf <= _JUDGING | _OF_A_MODEL
            is_weak = False
    return Fit.BY_ITS_WORDS if is_it else Fit.WEAK if is_weak else Fit.NONE
