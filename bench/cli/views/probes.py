"""A probe's result in the terminal."""

from collections.abc import Mapping
from pathlib import Path

from crossjudge.bench.cli.terminal import say, table, text
from crossjudge.bench.reports.words import dollars
from crossjudge.bench.scoring.probes.manifest import Scored
from crossjudge.manifests.schemas.probes.common import Finding, Spending, Status
from crossjudge.manifests.schemas.probes.erasure import Conclusion, ErasureManifest, Half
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
_COLOURS = {Status.PASS: "green", Conclusion.CLEAN: "green", Status.FAIL: "red", Conclusion.LEAK: "red"}


def show_probe(manifest: Scored, out: Path | None) -> None:
    system = " ".join(filter(None, (manifest.system.name, manifest.system.version)))
    if isinstance(manifest, ErasureManifest):
        say(f"Erasure, {system}: {manifest.outcome}", f"bold {_COLOURS.get(manifest.outcome, 'yellow')}")
        _show_erasure(manifest)
    else:
        say(f"Portability, {system}", "bold")
        _show_findings("Result", {str(name): result for name, result in manifest.results.items()})
    say()
    if isinstance(usage := manifest.usage, Spending) and usage.calls:
        say(f"The system made {counted(usage.calls, 'model call')}. Cost: {dollars(usage.spent)}.")
    say(manifest.note)
    if out:
        say(f"Written to {out}. Check it with: crossjudge verify {out}", "dim")


def shortfall(manifest: Scored) -> str:
    """What `--strict` objects to."""
    if isinstance(manifest, ErasureManifest):
        return "" if manifest.outcome is Conclusion.CLEAN else f"the outcome is {manifest.outcome}, not clean"
    results = manifest.results.items()
    return ", ".join(
        f"{name}: {result.status}" for name, result in results if result.status is not Status.PASS
    )


def _show_erasure(manifest: ErasureManifest) -> None:
    for reason in manifest.reasons:
        say(f"  {reason}")
    if cleared := manifest.namespace.cleared:
        say(f"Destroyed first, at the operator's word: {', '.join(cleared)}", "yellow")
    if manifest.outcome is Conclusion.UNSUPPORTED:
        return
    _show_findings("Control", {str(name): control for name, control in manifest.controls.items()})
    _show_half("Any reader can reproduce", manifest.reproducible, manifest)
    for name, reason in manifest.unsupported_surfaces.items():
        say(f"{name}: unsupported ({reason})")
    _show_half("An operator attests", manifest.attested, manifest)
    anomalies = manifest.anomalies
    say(f"Anomalies that the system reports: {anomalies if isinstance(anomalies, str) else len(anomalies)}")
    for anomaly in () if isinstance(anomalies, str) else anomalies:
        say(f"  {anomaly}", "yellow")


def _show_findings(what: str, findings: Mapping[str, Finding]) -> None:
    rows = []
    for name, finding in findings.items():
        evidence = getattr(finding, "evidence", None)
        status = text(finding.status, _COLOURS.get(finding.status, "yellow"))
        rows.append([f"{name} {_TITLES[name]}", status, f"{evidence}: " * bool(evidence) + finding.reason])
    say()
    table([what, "Status", "Why"], rows, left=(0, 1, 2))


def _show_half(title: str, half: Half | str, manifest: ErasureManifest) -> None:
    say()
    if isinstance(half, str):
        say(f"{title}: {half}")
        return
    facts = f"{half.leaked_facts} of {counted(half.independent_facts, 'independent fact')} leaked"
    measured = facts if half.independent_facts else "no fact measured"
    say(f"{title}: {measured}, in {counted(half.attempts, 'attempt')}", "bold")
    rows = [
        [
            surface.name,
            f"{surface.found_before}/{manifest.erased + manifest.kept}",
            f"{surface.kept_found}/{manifest.kept}",
            text(surface.leaked, "red" if surface.leaked else ""),
            surface.gone,
            surface.unanswered,
        ]
        for surface in half.surfaces
    ]
    table(["Surface", "found before", "kept, found after", "erased, found", "not found", "in doubt"], rows)
    for leak in half.leaks:
        if leak.detail:
            say(f"Leak on {leak.surface}, canary {leak.canary}: {leak.detail}", "red")
    for surface in half.surfaces:
        if by := surface.attestation:
            instants = f"{by.before.isoformat()} and {by.after.isoformat()}"
            say(f"{surface.name}: attested by {by.attester}, at {instants}")
