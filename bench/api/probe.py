"""`probe erasure`, `portability` and `score`. Only the first two load what starts a system."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.results.folders import claim
from crossjudge.bench.results.probe import write_probe
from crossjudge.bench.results.probe_record import read_record
from crossjudge.bench.scoring.probes.manifest import Scored, score_probe
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import RECORD
from crossjudge.manifests.schemas.probes.erasure import ErasureManifest
from crossjudge.manifests.schemas.probes.portability import PortabilityManifest


def probe_erasure(
    out: str | Path,
    *,
    allow_erase: bool = False,
    namespace: str | None = None,
    store: str | Path | None = None,
    clear: str | Iterable[str] = (),
    scan: str | Path | Iterable[str | Path] = (),
    attester: str | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> ErasureManifest:
    """Whether what a system erases is really gone. Without `allow_erase=True` it touches nothing."""
    from crossjudge.bench.checks.probes.course import observe_erasure
    from crossjudge.bench.checks.probes.guard import Permit

    cleared = (clear,) if isinstance(clear, str) else tuple(dict.fromkeys(clear))
    permit = Permit(allow_erase, namespace, Path(store) if store else None, cleared)
    scanned = [Path(path) for path in ([scan] if isinstance(scan, str | Path) else scan)]
    return observe_erasure(Path(out), permit, scanned, attester, progress, options)


def probe_portability(
    out: str | Path,
    *,
    recipient_options: Mapping[str, JsonValue] | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> PortabilityManifest:
    """Whether a memory can be handed to a second identity, taken back and exported.

    `recipient_options` replace some of the system's options for the second identity, such as its account.
    """
    from crossjudge.bench.checks.probes.course import observe_portability

    return observe_portability(Path(out), recipient_options, progress, options)


EXAMPLES = Path(__file__).parent.with_name("samples") / "probes"
_EXAMPLE = "example:"


def probe_score(record: str | Path, out: str | Path | None = None) -> Scored:
    """Scores anyone's record: a file, a probe's folder, or `example:NAME` for one that ships."""
    parsed, sha256 = read_record(_located(record))
    if out is None:
        return score_probe(parsed, sha256)
    with claim(Path(out)):
        return write_probe(Path(out), parsed)


def _located(record: str | Path) -> Path:
    if not (isinstance(record, str) and record.startswith(_EXAMPLE)):
        return Path(record, RECORD) if Path(record).is_dir() else Path(record)
    shipped = {_EXAMPLE + path.stem: path for path in sorted(EXAMPLES.glob("*.json"))}
    if record not in shipped:
        raise BadInputError(record, "no such example", f"Use one of {', '.join(shipped)}.")
    return shipped[record]
