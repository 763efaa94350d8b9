"""The plan of `--until-decided`: the order of the histories, and the looks along it."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from crossjudge.bench.datasets.sample import stratified_order
from crossjudge.judges.looks import place_looks
from crossjudge.manifests.schemas.records import Listing
from crossjudge.manifests.schemas.spec import Look


def plan_looks(questions: Mapping[str, Listing], seed: int) -> tuple[Look, ...]:
    order = stratified_order(questions, seed)
    compared = Counter(question.history for question in questions.values() if not question.aside)
    levels = place_looks([compared[history] for history in order])
    return tuple(
        Look(histories=tuple(order[start:end]), level=levels[end]) for start, end in pairwise([0, *levels])
    )
