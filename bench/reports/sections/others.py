"""The leaderboard's sections that rank nothing: sweeps, deltas, probes, audits and citations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossjudge.bench.reports.blocks import Block, Heading, Link, Row, Table, Text
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.sections.cells import accuracy_range, accuracy_text
from crossjudge.bench.reports.words import audit_line, dataset_name, dollars, p95_text, score_text
from crossjudge.manifests.folder import MANIFEST, RECORDS
from crossjudge.manifests.schemas.base import NOT_MEASURED, Schema
from crossjudge.manifests.schemas.citations import Citation
from crossjudge.manifests.schemas.deltas import DeltasManifest
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.probes.erasure import ErasureManifest, Half
from crossjudge.manifests.schemas.probes.portability import PortabilityManifest
from crossjudge.manifests.schemas.protocol import SystemInfo
from crossjudge.manifests.schemas.sweep import SweepManifest, SweepPoint

_SELF_REPORT = "Each row is a self-report, checked for consistency. Its results are never added up."


class Entry(NamedTuple):
    """A verified folder."""

    name: str
    manifest: Schema
    links: Sequence[Link]

    @property
    def files(self) -> Text:
        return Text("", links=self.links)


def sweeps(entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if not isinstance(sweep := entry.manifest, SweepManifest):
            continue
        system = sweep.system.name if sweep.system else "not begun"
        yield Heading(f"{entry.name}: {system}, on {dataset_name(sweep)}")
        points = [point for point in sweep.points if point.complete]
        yield Text(f"{len(points)} of {len(sweep.sizes)} sizes are complete.", "quiet", entry.links)
        header = ["Size", "turns", "accuracy", "turn R@5", "session R@5", "search p95", "cost", "files"]
        yield Table(header, [_sweep_row(point, entry.links[0].href) for point in points])
        spans = [(_turns(p), accuracy_range(p.accuracy)) for p in points if p.accuracy]
        series = [Series("accuracy, lowest to highest judge", [Point(x, *span) for x, span in spans if span])]
        for level in ("turn", "session"):
            scored = [(_turns(p), scores) for p in points if isinstance(scores := getattr(p, level), dict)]
            series.append(
                Series(f"{level} recall@5", [Point(x, *[100 * s["recall@5"]] * 2) for x, s in scored])
            )
        if series := [each for each in series if each.points]:
            turns = Axis.of_powers("Turns in a history", [*map(_turns, points)])
            yield Plot("Against the size of the history", turns, percent_axis("Percent"), series)


def deltas(entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if isinstance(found := entry.manifest, DeltasManifest):
            yield Text(found.note)
            rows: list[Row] = [
                [
                    each.factor,
                    each.measure,
                    _reading(each.off),
                    _reading(each.on),
                    _reading(each.shown),
                    entry.files,
                ]
                for each in found.deltas.values()
            ]
            yield Table(["Factor", "Measure", "Off", "On", "As specified", "Files"], rows, prose=True)


def probes(entries: Sequence[Entry]) -> Iterator[Block]:
    erasure: list[Row] = []
    portability: list[Row] = []
    for entry in entries:
        match found := entry.manifest:
            case ErasureManifest():
                outcome = Text(found.outcome, "bad" if found.outcome == "leak" else "")
                controls = (control.status for control in found.controls.values())
                halves = (_leaks(found.reproducible), _leaks(found.attested))
                erasure.append([_system(found.system), outcome, *controls, *halves, entry.files])
            case PortabilityManifest():
                results = (
                    r.status + (f" ({r.evidence})" if r.evidence else "") for r in found.results.values()
                )
                portability.append([_system(found.system), *results, entry.files])
    if erasure or portability:
        yield Text(_SELF_REPORT)
    if erasure:
        yield Table(["Erasure", "outcome", "C1", "C2", "C3", "reproducible", "attested", "files"], erasure)
    if portability:
        header = ["Portability", "P1 bytes", "P2 credentials", "P3 revocation", "P4 export", "files"]
        yield Table(header, portability)


def audits(entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if isinstance(found := entry.manifest, Manifest) and not found.dataset.questions:
            for judge, audit in found.audit.items():
                yield Text(f"{audit_line(judge, audit)}.", links=entry.links)


def citations(cited: Sequence[Citation]) -> Iterator[Block]:
    if cited:
        yield Text(
            "Others' own figures, under their own judges and rules: not comparable with anything above."
        )
        rows: list[Row] = [
            [
                *(each.system, each.benchmark or "-", each.figure or "-", f'"{each.quotation}"'),
                Text(f"Retrieved {each.retrieved}:", links=[Link("source", each.url)]),
            ]
            for each in cited
        ]
        yield Table(["System", "Benchmark", "Claimed", "Quotation", "Source"], rows, prose=True)


def _sweep_row(point: SweepPoint, manifest: str) -> Row:
    folder = manifest.removesuffix(MANIFEST) + point.folder
    return [
        *(f"{point.size:g}", f"{point.mean_turns:,.0f}"),
        accuracy_text(point.accuracy) if point.accuracy else NOT_MEASURED,
        *(score_text(point.turn, "recall@5"), score_text(point.session, "recall@5")),
        *(p95_text(point.search), dollars(point.cost)),
        Text(
            "",
            links=[Link("manifest", f"{folder}/{MANIFEST}"), Link("records", f"{folder}/{RECORDS}")],
        ),
    ]


def _turns(point: SweepPoint) -> float:
    """A logarithmic axis has no zero."""
    return max(point.mean_turns, 1)


def _reading(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _system(system: SystemInfo) -> str:
    return " ".join(filter(None, (system.name, system.version)))


def _leaks(half: Half | str) -> str:
    if isinstance(half, str):
        return half
    return (
        f"{half.leaked_facts} of {half.independent_facts} leaked" if half.independent_facts else NOT_MEASURED
    )
