"""The Python API: one function for each command, with the command's flags as keywords."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crossjudge.bench.api.audit import audit as audit
    from crossjudge.bench.api.compare import compare as compare
    from crossjudge.bench.api.deltas import measure_deltas as measure_deltas
    from crossjudge.bench.api.demo import demo as demo
    from crossjudge.bench.api.export import export as export
    from crossjudge.bench.api.gate import gate as gate
    from crossjudge.bench.api.grade import grade as grade
    from crossjudge.bench.api.plan import plan as plan
    from crossjudge.bench.api.probe import probe_erasure as probe_erasure
    from crossjudge.bench.api.probe import probe_portability as probe_portability
    from crossjudge.bench.api.probe import probe_score as probe_score
    from crossjudge.bench.api.publish import publish as publish
    from crossjudge.bench.api.report import report as report
    from crossjudge.bench.api.retrieve import retrieve as retrieve
    from crossjudge.bench.api.run import head_to_head as head_to_head
    from crossjudge.bench.api.run import run as run
    from crossjudge.bench.api.scenario import scenario as scenario
    from crossjudge.bench.api.show import show as show
    from crossjudge.bench.api.sweep import sweep as sweep
    from crossjudge.bench.api.systems import check_system as check_system
    from crossjudge.bench.api.systems import install_system as install_system
    from crossjudge.bench.api.systems import list_systems as list_systems
    from crossjudge.bench.api.verify import verify as verify

# Each function's module in `api`. It is imported when it is first used, so that a command does not
# wait for every other's libraries.
_HOMES = {
    **{name: name for name in ("audit", "compare", "demo", "export", "gate", "grade", "plan", "publish")},
    **{name: name for name in ("report", "retrieve", "run", "scenario", "show", "sweep", "verify")},
    "head_to_head": "run",
    "measure_deltas": "deltas",
    **dict.fromkeys(("probe_erasure", "probe_portability", "probe_score"), "probe"),
    **dict.fromkeys(("check_system", "install_system", "list_systems"), "systems"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)
