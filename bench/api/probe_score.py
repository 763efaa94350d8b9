"""`probe score`: anyone's record of a probe, scored with nothing that could start a system."""

from pathlib import Path

from crossjudge.bench.results.folders import claim
from crossjudge.bench.results.probe import write_probe
from crossjudge.bench.results.probe_record import read_record
from crossjudge.bench.scoring.probes.manifest import Scored, score_probe
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import RECORD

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
