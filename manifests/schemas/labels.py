"""People's labels on answers, and how judges stand against them. Shares are in percent."""

from enum import StrEnum

from crossjudge.manifests.schemas.base import Omitted, Range, Schema


class Label(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNSURE = "unsure"


class Stratum(StrEnum):
    """What the judges made of an answer, when the sample to label was drawn."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    # Also where one of them gave no readable verdict.
    SPLIT = "split"


class Counts(Schema):
    true_accepts: int
    false_accepts: int
    true_rejects: int
    false_rejects: int


class LabelScore(Schema):
    """One judge against the labels, on the `n` answers that have both a label and a readable verdict."""

    n: int
    invalid: int
    agreement: float | None
    # Of the answers labelled wrong, and of those labelled right.
    false_accepts: float | None
    false_rejects: float | None
    kappa: float | None
    counts: Counts
    # 95%, by the name of each of the three rates. They allow for answers that share a question or a history.
    intervals: dict[str, Range | None]


class LabelSet(Schema):
    """The labelled answers of `audit --labels`."""

    # Answers that were left out, by the reason.
    left_out: dict[str, int]
    # The columns that hold a judge's verdicts, which are scored as they stand.
    recorded: tuple[str, ...]
    # The second person to label each answer against the first.
    people: Omitted[LabelScore] = None


class Draw(Schema):
    """With each question's stratum, this gives the sample and its order."""

    seed: int
    size: int


class Labelling(Schema):
    """Where the labels in a run's records came from."""

    sha256: str
    # As the operator declares it.
    labelled_by: str
    # None where they are not labels of a recorded draw.
    draw: Omitted[Draw] = None


class NoEstimate(StrEnum):
    CHOSEN = "chosen"
    TOO_FEW = "too-few"


class Human(Schema):
    """The overall accuracy that the labellers would have given, had they labelled every answer."""

    accuracy: float | None
    interval: Range | None
    no_estimate: Omitted[NoEstimate] = None
    # Answers with a label of right or wrong; and those of the sample that were passed over or `unsure`.
    labelled: int
    undecided: int
    # Of the `labelled`, those that were not drawn, and have no part in the estimate.
    outside_sample: Omitted[int] = None
    labelled_by: str
    # How many answers each labelled.
    labellers: dict[str, int]
    # On the labelled answers alone, among which the hard ones are many.
    judges: dict[str, LabelScore]
    # The one judge that agrees with the most labels, and the sign test of its lead over the next.
    closer: str | None
    p: float | None
    # Over every pair of labellers.
    people: Omitted[LabelScore] = None
