"""From the folders that a user names to the results in them, and what each is called."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from crossjudge.manifests.folder import JOURNAL, MANIFEST
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.manifest import Manifest

Folders = str | Path | Iterable[str | Path]
log = logging.getLogger("crossjudge")


class Kind(StrEnum):
    """What a result folder holds."""

    RUN = "run"
    # Stored as a run that has no questions.
    AUDIT = "audit"
    SWEEP = "sweep"
    DELTAS = "deltas"
    ERASURE = "erasure"
    PORTABILITY = "portability"


def kind_of(manifest: Schema) -> Kind:
    if isinstance(manifest, Manifest) and not manifest.dataset.questions:
        return Kind.AUDIT
    return Kind(vars(manifest)["kind"])


def run_folder(path: str | Path) -> Path:
    """A manifest stands for its folder."""
    return Path(path).parent if Path(path).name == MANIFEST else Path(path)


def holds_a_run(folder: Path) -> bool:
    """Finished or not."""
    return (folder / MANIFEST).is_file() or (folder / JOURNAL).is_file()


def runs_within(folder: Path) -> list[Path]:
    """The runs directly inside a folder that is no run itself."""
    try:
        return [] if holds_a_run(folder) else sorted(filter(holds_a_run, folder.iterdir()))
    except OSError:
        return []


def runs_given(folders: Iterable[Folders]) -> list[Path]:
    """In order, a folder of runs standing for them all. Any that lie deeper get a warning."""
    given = [
        run_folder(one) for each in folders for one in ([each] if isinstance(each, str | Path) else each)
    ]
    runs = [run for folder in given for run in runs_within(folder) or [folder]]
    taken = {run.resolve() for run in runs}
    for inner in (inner for folder in given if runs_within(folder) for inner in sorted(folder.iterdir())):
        if any(run.resolve() not in taken for run in runs_within(inner)):
            log.warning("The runs in %s are left out. Name that folder too.", inner)
    return runs


def run_names(folders: Sequence[Path]) -> list[str]:
    """Each folder's name, with as many of its parents as tell it from another of that name."""
    # Not resolved: a link called `latest` is known by that name.
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]  # noqa: PTH100
    names: list[str] = []
    seen: Counter[tuple[str, ...]] = Counter()
    for parts in paths:
        depth = 1
        while any(other != parts and other[-depth:] == parts[-depth:] for other in paths):
            depth += 1
        seen[parts] += 1
        names.append(Path(*parts[-depth:]).as_posix() + (f" ({seen[parts]})" if seen[parts] > 1 else ""))
    return names
