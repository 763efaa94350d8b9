"""The results in a folder of runs, however they are nested."""

from pathlib import Path

from crossjudge.bench.results.folders import holds_a_run

# A system, a value of an option, a repeat.
_DEEPEST = 3


def results_under(folder: Path, depth: int = _DEEPEST) -> list[Path]:
    """None for a folder that is a result itself. What lies inside a result belongs to it."""
    try:
        inner = [] if holds_a_run(folder) or not depth else sorted(filter(Path.is_dir, folder.iterdir()))
        return [run for one in inner for run in ([one] if _is_one(one) else results_under(one, depth - 1))]
    except OSError:
        return []


def _is_one(folder: Path) -> bool:
    try:
        return holds_a_run(folder)
    except OSError:
        return False
