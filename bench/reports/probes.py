"""The erasure and portability probes: each whole, and as one row among others."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from crossjudge.bench.reports.blocks import Block, Heading, Row, Table, Terms, Text
from crossjudge.bench.reports.words import marked_dollars, status_text, system_name, written_to
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.probes.common import Finding, Spending
from crossjudge.manifests.schemas.probes.erasure import Conclusion, ErasureManifest, Half
from crossjudge.manifests.schemas.probes.portability import PortabilityManifest
from crossjudge.manifests.text import counted

_TITLES = {
    "C1": "there before",
    "C2": "kept ones stay",
    "C3": "key surface",
    "P1": "byte for byte",
    "P2": "no credentials",
    "P3": "revocation",
    "P4": "export",
}
ERASURE_TERMS = Terms(
    {
        "canary": "An invented fact that the probe stores. Some are then erased, and the others kept.",
        "surface": "One way to look for a canary: a search, a read by id, a new process, the files, its key.",
        "C1": "A control: before the erasure, every surface returned every canary.",
        "C2": "A control: after it, every surface still returned the canaries that were kept.",
        "C3": "A control: some surface shows whether an erased canary's key is gone, or only refused.",
        "leak": "Some surface gave back an erased canary.",
        "clean": "All three controls pass, and no surface gave back an erased canary.",
        "inconclusive": "No leak was seen, but a control did not pass, or a surface gave no clear answer.",
        "reproducible": "On the surfaces that anyone with the system can ask.",
        "attested": "On the surfaces that only its operator can see, going by their word.",
    }
)
PORTABILITY_TERMS = Terms(
    {
        "P1": "A memory that is shared reaches its recipient with every byte the same.",
        "P2": "The recipient could not read it before, and is handed none of the owner's credentials.",
        "P3": "Once the share is revoked, the recipient can no longer read it, and the owner still can.",
        "P4": "An export in a documented format holds the memory whole.",
    }
)
_SELF_REPORT = "Each row is a self-report, checked for consistency. Its results are never added up."


def erasure_blocks(manifest: ErasureManifest, folder: Path | None = None) -> Iterator[Block]:
    outcome = status_text(manifest.outcome)
    yield Heading(f"Erasure, {system_name(manifest.system)}: {outcome.text}", outcome.tone)
    yield from (Text(reason, indent=True) for reason in manifest.reasons)
    yield from written_to(folder)
    if cleared := manifest.namespace.cleared:
        yield Text(f"Destroyed first, at the operator's word: {', '.join(cleared)}", "caution")
    if manifest.outcome is not Conclusion.UNSUPPORTED:
        yield _findings("Control", manifest.controls.items())
        yield ERASURE_TERMS
        yield from _half("Any reader can reproduce", manifest.reproducible, manifest)
        yield from (
            Text(f"{name}: unsupported ({why})") for name, why in manifest.unsupported_surfaces.items()
        )
        yield from _half("An operator attests", manifest.attested, manifest)
        found = manifest.anomalies
        yield Text(f"Anomalies that the system reports: {found if isinstance(found, str) else len(found)}")
        yield from (Text(each, "caution", indent=True) for each in (() if isinstance(found, str) else found))
    yield from _closing(manifest)


def portability_blocks(manifest: PortabilityManifest, folder: Path | None = None) -> Iterator[Block]:
    yield Heading(f"Portability, {system_name(manifest.system)}")
    yield _findings("Result", manifest.results.items())
    yield PORTABILITY_TERMS
    yield from written_to(folder)
    yield from _closing(manifest)


def erasure_row(manifest: ErasureManifest) -> Table:
    controls = (control.status for control in manifest.controls.values())
    halves = map(_leaks, (manifest.reproducible, manifest.attested))
    row: Row = [system_name(manifest.system), status_text(manifest.outcome), *controls, *halves]
    titles = (f"{name} {_TITLES[name]}" for name in manifest.controls)
    return Table(["Erasure", "outcome", *titles, "reproducible", "attested"], [row], _SELF_REPORT)


def portability_row(manifest: PortabilityManifest) -> Table:
    results = (r.status + (f" ({r.evidence})" if r.evidence else "") for r in manifest.results.values())
    header = ["Portability", *(f"{name} {_TITLES[name]}" for name in manifest.results)]
    return Table(header, [[system_name(manifest.system), *results]], _SELF_REPORT)


def _closing(manifest: ErasureManifest | PortabilityManifest) -> Iterator[Block]:
    if isinstance(usage := manifest.usage, Spending) and usage.calls:
        cost = marked_dollars(usage.spent, usage.guessed)
        yield Text(f"The system made {counted(usage.calls, 'model call')}. Cost: {cost}.")
    yield Text(manifest.note)


def _findings(title: str, findings: Iterable[tuple[str, Finding]]) -> Table:
    rows: list[Row] = []
    for name, finding in findings:
        why = ": ".join(filter(None, (getattr(finding, "evidence", None), finding.reason)))
        rows.append([f"{name} {_TITLES[name]}", status_text(finding.status), why])
    return Table([title, "Status", "Why"], rows, prose=True)


def _leaks(half: Half | str) -> str:
    if isinstance(half, str):
        return half
    return (
        f"{half.leaked_facts} of {half.independent_facts} leaked" if half.independent_facts else NOT_MEASURED
    )


def _half(title: str, half: Half | str, manifest: ErasureManifest) -> Iterator[Block]:
    if isinstance(half, str):
        yield Text(f"{title}: {half}", strong=True)
        return
    facts = f"{half.leaked_facts} of {counted(half.independent_facts, 'independent fact')} leaked"
    measured = facts if half.independent_facts else "no fact measured"
    yield Text(f"{title}: {measured}, in {counted(half.attempts, 'attempt')}", strong=True)
    rows: list[Row] = [
        [
            surface.name,
            f"{surface.found_before}/{manifest.erased + manifest.kept}",
            f"{surface.kept_found}/{manifest.kept}",
            Text(str(surface.leaked), "bad" if surface.leaked else ""),
            str(surface.gone),
            str(surface.unanswered),
        ]
        for surface in half.surfaces
    ]
    yield Table(
        ["Surface", "found before", "kept, found after", "erased, found", "not found", "in doubt"], rows
    )
    for leak in half.leaks:
        if leak.detail:
            yield Text(f"Leak on {leak.surface}, canary {leak.canary}: {leak.detail}", "bad")
    for surface in half.surfaces:
        if by := surface.attestation:
            instants = f"{by.before.isoformat()} and {by.after.isoformat()}"
            yield Text(f"{surface.name}: attested by {by.attester}, at {instants}")
