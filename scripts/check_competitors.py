"""Installs the competitors that need a model, and takes each through the check, a judged run and the probes.

    python scripts/check_competitors.py locomo10.json --out runs/competitors [NAME...] [--no-downloads]

Every model is a script on loopback: it needs no key and spends nothing, and no score here is an accuracy.
It prints their tables in docs/results.md, and exits 1 if a system fails the check or a question.
"""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from crossjudge.adapters.competitors import SYSTEMS
from crossjudge.bench.api.systems import install_system
from crossjudge.manifests import CrossjudgeError
from crossjudge.manifests.folder import as_document
from support import competitors
from support.extractor import copier
from support.server import ScriptedServer


def observe(name: str, dataset: Path, out: Path, faults: list[str]) -> Iterator[tuple[str, object]]:
    check = competitors.checked(name)
    out.mkdir(parents=True)
    (out / "check.json").write_text(as_document(check), encoding="utf-8")
    faults += [f"{name} failed `{line}`" for line in check.failed]
    yield "version", check.system.version
    yield "lacked", "; ".join(check.system.degraded) or "nothing"
    yield from ((f"check: {line.name}", line.status.value) for line in check.lines)

    run = competitors.judged(name, dataset, out / "run")
    failed = sum(run.usage.failures.values())
    faults += [f"{name} failed {failed} questions"] * bool(failed)
    yield "run: questions, failed", f"{run.dataset.questions}, {failed}"
    for stage in ("ingest", "search"):
        yield f"run: metered calls, {stage}", run.usage.stages[stage].calls

    erasure = competitors.erased(name, out / "erasure")
    yield "erasure", erasure.outcome
    for half in (erasure.reproducible, erasure.attested):
        for surface in getattr(half, "surfaces", ()):
            shown = f"{surface.leaked} of {erasure.erased}" if not surface.unanswered else "not measured"
            yield f"erasure: leaks by {surface.name}", shown
    yield from ((f"erasure: leaks by {surface}", "unsupported") for surface in erasure.unsupported_surfaces)
    findings = erasure.controls | competitors.ported(name, out / "portability").results
    yield from ((key, finding.status) for key, finding in findings.items())


def main() -> int:
    known = [system.name for system in SYSTEMS if system.needs_models]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path, help="the official locomo10.json")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}; all by default")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the manifests")
    parser.add_argument("--no-downloads", action="store_true", help="install packages only")
    given = parser.parse_intermixed_args()
    names = given.names or known
    if not given.locomo.is_file() or any((given.out / name).exists() for name in names):
        parser.error("give LoCoMo's file, and a folder that holds no earlier results")
    given.out.mkdir(parents=True, exist_ok=True)
    dataset = competitors.short_conversation(given.locomo, given.out)

    rows: dict[str, dict[str, object]] = defaultdict(dict)
    faults: list[str] = []
    with ScriptedServer(copier) as server:
        os.environ.pop("OPENAI_BASE_URL", None)
        os.environ.update(OPENAI_API_BASE=server.url, OPENAI_API_KEY="key-of-the-scripted-server")
        for name in names:
            try:
                install_system(name, downloads=not given.no_downloads)
                for row, value in observe(name, dataset, given.out / name, faults):
                    rows[row][name] = value
                    print(f"{name}: {row}: {value}", file=sys.stderr)
            except CrossjudgeError as error:
                faults.append(str(error))

    print(f"| | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    for row, cells in rows.items():
        print(f"| {row} | {' | '.join(str(cells.get(name, 'not measured')) for name in names)} |")
    print(*faults, sep="\n", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
