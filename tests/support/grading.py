"""Shorthands for the tests of grade, export and show."""

import json
import shlex

from crossjudge import bench
from crossjudge.manifests.errors import UnnamedColumnsError
from support.command import MODELS, crossjudge


def counts(cell):
    return {judge: (score.correct, score.invalid) for judge, score in cell.judges.items()}


def write_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


def model_run(dataset, out, **options):
    return bench.run(dataset, out, **{"system": "bm25", "no_audit": True, **MODELS, **options})


def as_advised(read, *arguments, **options):
    """Calls `read`, and if it is refused calls it once more, with the columns that the refusal advises."""
    try:
        return read(*arguments, **options)
    except UnnamedColumnsError as refusal:
        return read(*arguments, **options | {"columns": refusal.columns})


def run_the_advice(*arguments, cwd=None):
    """Runs a command that is refused, and then the one that it prints. Returns the refusal and the result."""
    refusal = crossjudge(*arguments, "--json", exits=2, cwd=cwd).stderr
    program, *advised = shlex.split(refusal.splitlines()[-1])
    assert program == "crossjudge"
    return refusal, json.loads(crossjudge(*advised, cwd=cwd).stdout)
