"""Prints a table of docs/results.md: how often the interval of `grade --labels` holds the true figure.

    python scripts/label_coverage.py evouna-nq.json.gz [--trials N]

Each trial is a run of 500 answers with their real labels and simulated judges. The shipped draw picks 100.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from crossjudge.bench.grading.labelled import read_labelled
from crossjudge.bench.scoring.draw import drawn
from crossjudge.judges.estimate import Group, Sampled, estimate
from crossjudge.judges.statistics import wilson
from crossjudge.manifests.schemas.labels import Draw, Stratum

QUESTIONS, LABELS = 500, 100


class Judges(NamedTuple):
    """The chance of each error, and how many judges err so, each by itself."""

    false_accepts: float
    false_rejects: float
    count: int = 1
    # Histories that the questions share. All of the errors then fall in half of them.
    histories: int | None = None


# With 73% of the answers right, accepting 40% of the wrong ones is ten points too lenient.
JUDGES = {
    "One, ten points too lenient": Judges(0.40, 0.01),
    "One good judge": Judges(0.05, 0.03),
    "Two, both too lenient": Judges(0.40, 0.01, 2),
    "Two good judges": Judges(0.05, 0.03, 2),
    "One too lenient, in ten shared histories": Judges(0.40, 0.01, histories=10),
}


class Figures(NamedTuple):
    """Means over the trials, in percent and points."""

    judges_off: float
    covered: float
    width: float
    width_of_labels_alone: float


def trial(labels: Sequence[bool], judges: Judges, seed: int) -> Figures:
    chance = random.Random(seed)
    answers, strata = {}, {}
    for at, right in enumerate(chance.sample(labels, QUESTIONS)):
        history = at % (judges.histories or QUESTIONS)
        error = judges.false_rejects if right else judges.false_accepts
        error *= 2 * (history % 2) if judges.histories else 1
        judged = fmean(right != (chance.random() < error) for _ in range(judges.count))
        answers[str(at)] = Sampled(str(history), judged, right)
        strata[str(at)] = {1.0: Stratum.ACCEPTED, 0.0: Stratum.REJECTED}.get(judged, Stratum.SPLIT)
    sample, every = drawn(strata, Draw(seed=seed, size=LABELS)), [*strata.values()]
    groups = [
        Group(every.count(stratum), [answers[name] for name in sample if strata[name] is stratum])
        for stratum in sorted({*every})
    ]
    total = sum(each.judged for each in answers.values())
    low, high = estimate(total, QUESTIONS, groups)[1]
    truth = 100 * fmean(bool(each.right) for each in answers.values())
    # As many labels on a simple random sample, with the same allowance for a run's finite size.
    rights = sum(bool(each.right) for each in [*answers.values()][:LABELS])
    alone = wilson(rights, LABELS, 1 - LABELS / QUESTIONS) or (0, 100)
    return Figures(
        100 * total / QUESTIONS - truth, 100 * (low <= truth <= high), high - low, alone[1] - alone[0]
    )


def real_labels(file: Path) -> list[bool]:
    return [answer.probe.truth for answer in read_labelled(file, {}).answers]


def simulate(labels: Sequence[bool], judges: Judges, trials: int) -> Figures:
    return Figures(*map(fmean, zip(*(trial(labels, judges, seed) for seed in range(trials)), strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    options = parser.parse_args()
    labels = real_labels(options.file)
    print("| Simulated judges | Their error, points | Covered, % | Width, points | Labels alone, width |")
    print("|---|--:|--:|--:|--:|")
    for name, judges in JUDGES.items():
        off, *rest = simulate(labels, judges, options.trials)
        print(f"| {name} | {off:+.1f} | {' | '.join(f'{each:.1f}' for each in rest)} |", flush=True)
