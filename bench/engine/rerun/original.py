"""The run that is to be repeated, verified and read from its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crossjudge.bench.engine.rerun.consent import extra_of, obstacle
from crossjudge.bench.results.folders import Kind
from crossjudge.bench.results.run import read_events, read_records, verified_run
from crossjudge.bench.results.verification import stated_kind
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.events import Moved, Opened, Raised
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import Protocol, SystemInfo

_OTHER_COMMANDS = {
    Kind.SWEEP: "sweep",
    Kind.DELTAS: "deltas",
    Kind.ERASURE: "probe erasure",
    Kind.PORTABILITY: "probe portability",
}


@dataclass(frozen=True)
class Original:
    folder: Path
    manifest: Manifest
    # As it was set up. The manifest has a system's models as the system called them.
    protocol: Protocol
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
        protocol = _as_set_up(folder)
        assert protocol.system is not None
        questions = frozenset(record.id for record in read_records(folder))
        return cls(folder, manifest, protocol, protocol.system, questions)


def _as_set_up(folder: Path) -> Protocol:
    """What it reused is made anew, so it has no origin."""
    events = read_events(folder)
    opened = next(events)
    assert isinstance(opened, Opened)
    protocol = opened.protocol.model_copy(update={"origin": None})
    is_inherited = opened.protocol.origin and not opened.protocol.origin.cut_from
    if is_inherited and protocol.system and (embedder := protocol.system.embedder):
        extra = {"extra": extra_of(embedder)} if extra_of(embedder) else {}
        protocol = protocol.with_model(embedder.name, parameters=extra, dropped=None)
    for event in events:
        if isinstance(event, Raised):
            protocol = event.applied(protocol)
        elif isinstance(event, Moved):
            protocol = protocol.moved(event.model, event.endpoint)
    return protocol
