"""The Python API: one function for each command, with the command's flags as keywords."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crossjudge.bench.api.audit import audit as audit
    from crossjudge.bench.api.compare import compare as compare
    from crossjudge.bench.api.deltas import measure_deltas as measure_deltas
    from crossjudge.bench.api.export import export as export
    from crossjudge.bench.api.gate import gate as gate
    from crossjudge.bench.api.grade import grade as grade
    from crossjudge.bench.api.plan import plan as plan
    from crossjudge.bench.api.probe import probe_erasure as probe_erasure
    from crossjudge.bench.api.probe import probe_portability as probe_portability
    from crossjudge.bench.api.probe import probe_score as probe_score
    from crossjudge.bench.api.publish import publish as publish
    from crossjudge.bench.api.report import report as report
    from crossjudge.bench.api.run import demo as demo
    from crossjudge.bench.api.run import retrieve as retrieve
    from crossjudge.bench.api.run import run as run
    from crossjudge.bench.api.scenario import scenario as scenario
    from crossjudge.bench.api.show import show as show
    from crossjudge.bench.api.sweep import sweep as sweep
    from crossjudge.bench.api.systems import check_system as check_system
    from crossjudge.bench.api.systems import install_system as install_system
    from crossjudge.bench.api.systems import list_systems as list_systems
    from crossjudge.bench.comparison.several import head_to_head as head_to_head
    from crossjudge.bench.results.verification import verify as verify

# Each is imported when it is first used, so that one command does not wait for every other's libraries.
_HOMES = {
    "audit": "api.audit",
    "check_system": "api.systems",
    "compare": "api.compare",
    "demo": "api.run",
    "export": "api.export",
    "gate": "api.gate",
    "grade": "api.grade",
    "head_to_head": "comparison.several",
    "install_system": "api.systems",
    "list_systems": "api.systems",
    "measure_deltas": "api.deltas",
    "plan": "api.plan",
    "probe_erasure": "api.probe",
    "probe_portability": "api.probe",
    "probe_score": "api.probe",
    "publish": "api.publish",
    "report": "api.report",
    "retrieve": "api.run",
    "run": "api.run",
    "scenario": "api.scenario",
    "show": "api.show",
    "sweep": "api.sweep",
    "verify": "results.verification",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
