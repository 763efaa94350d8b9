"""The run that is to be repeated, verified and read from its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crossjudge.bench.results.folders import FolderKind
from crossjudge.bench.results.run import read_events, read_records, verified_run
from crossjudge.bench.results.verification import stated_kind
from crossjudge.bench.spec.rerun.consent import extra_of, obstacle
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.migrate import migrate_spec
from crossjudge.manifests.schemas.events import Amendment, Opened
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.spec import RunSpec, SystemInfo

_OTHER_COMMANDS = {
    FolderKind.SWEEP: "sweep",
    FolderKind.DELTAS: "deltas",
    FolderKind.ERASURE: "probe erasure",
    FolderKind.PORTABILITY: "probe portability",
}


@dataclass(frozen=True)
class Original:
    folder: Path
    manifest: Manifest
    # As it was set up. The manifest has a system's models as the system called them.
    spec: RunSpec
    system: SystemInfo
    questions: frozenset[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        if command := _OTHER_COMMANDS.get(stated_kind(folder)):
            made = f"`rerun` repeats runs, and this was made by `{command}`"
            raise BadInputError(folder, made, f"Use `crossjudge {command}` again.")
        manifest = verified_run(folder)
        if cause := obstacle(manifest):
            remedy = (
                "Give that run's folder."
                if manifest.system
                else "`rerun` takes what `run` or `retrieve` made."
            )
            raise BadInputError(folder, f"it cannot be repeated: {cause}", remedy)
        spec = _as_set_up(folder)
        assert spec.system is not None
        questions = frozenset(record.id for record in read_records(folder))
        return cls(folder, manifest, spec, spec.system, questions)


def _as_set_up(folder: Path) -> RunSpec:
    """Returns its spec with every amendment, and with no origin or contest: all of it is made anew."""
    events = read_events(folder)
    opened = next(events)
    assert isinstance(opened, Opened)
    spec = opened.spec.model_copy(update={"origin": None, "contest": None})
    is_inherited = opened.spec.origin and not opened.spec.origin.cut_from
    if is_inherited and spec.system and (embedder := spec.system.embedder):
        extra = {"extra": extra_of(embedder)} if extra_of(embedder) else {}
        spec = spec.with_model(embedder.name, parameters=extra, dropped=None)
    for event in events:
        if isinstance(event, Amendment):
            spec = event.applied(spec)
    return migrate_spec(spec)
