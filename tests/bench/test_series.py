"""What the commands that write folders share: the stop signal, the baseline, and whose folder it is."""

import os
import signal

import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError, IncompleteError
from support.datasets import longmemeval


@pytest.mark.parametrize(
    ("command", "options", "first", "second"),
    [
        (bench.retrieve, {"system": "none", "repeats": 2}, "1", "2"),
        (bench.sweep, {"system": "none", "sizes": "0.5,1"}, "size-0.5", "size-1"),
    ],
)
def test_ctrl_c_as_one_run_ends_keeps_the_next_from_starting(tmp_path, command, options, first, second):
    def interrupt_at_the_end(now):
        if now.done == now.total and not sent:
            sent.append(os.kill(os.getpid(), signal.SIGINT))

    sent, dataset, out = [], longmemeval(tmp_path, 1), tmp_path / "out"
    with pytest.raises(IncompleteError, match=f"Interrupted before .*{second}"):
        command(dataset, out, progress=interrupt_at_the_end, **options)
    assert bench.verify(out / first).complete and not (out / second).exists()


def test_each_system_of_a_head_to_head_on_a_scenario_gets_the_window_baseline(tmp_path):
    bench.scenario("customer-support", tmp_path / "support.json")
    out = tmp_path / "out"
    bench.head_to_head(tmp_path / "support.json", out, system=["none", "bm25"], sample=6)
    assert [bench.verify(out / name / "window").system.name for name in ("none", "bm25")] == ["window"] * 2
    assert ">window (baseline)</th>" in (out / "bm25/report.html").read_text(encoding="utf-8")
    assert "| window (baseline) |" in bench.report(out, out=tmp_path / "site").markdown.read_text(
        encoding="utf-8"
    )


@pytest.mark.slow
def test_no_kind_of_work_takes_the_folder_of_another_or_a_folder_of_the_users(tmp_path):
    dataset = longmemeval(tmp_path, 1)
    commands = {
        "run": lambda out: bench.retrieve(dataset, out, system="none"),
        "runs": lambda out: bench.head_to_head(dataset, out, judged=False, system=["none", "window"]),
        "sweep": lambda out: bench.sweep(dataset, out, sizes="1", retrieval_only=True, system="none"),
        "gate": lambda out: bench.gate(out=out),
        "deltas": bench.measure_deltas,
        "probe": lambda out: bench.probe_score("example:erasure-clean", out),
    }
    for name, command in commands.items():
        command(tmp_path / name)
    for name in ("events.jsonl", "manifest.json"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text("[]")

    for folder in filter(lambda path: path.is_dir(), tmp_path.iterdir()):
        before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for name in commands.keys() - {folder.name} | {"probe"}:
            with pytest.raises(BadInputError, match="holds something else"):
                commands[name](folder)
        assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
