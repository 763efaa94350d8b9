"""A run that an earlier revision of `recall` made goes on, and is repeated, under that revision."""

from pathlib import Path

import pytest

from crossjudge import bench
from crossjudge.bench.results.run import read_records
from support.datasets import own_histories

PUBLISHED = Path(__file__).parents[3] / "manifests" / "published"


def test_the_revision_is_the_systems_version(tmp_path):
    dataset = own_histories(tmp_path, 1)
    assert bench.retrieve(dataset, tmp_path / "latest").system.version == "2"
    assert bench.retrieve(dataset, tmp_path / "first", options={"revision": 1}).system.version == "1"


@pytest.mark.parametrize(
    ("folder", "dataset"),
    [
        ("2026-12-25-software-dev-recall-keyless", None),
        pytest.param("2026-12-25-locomo-top10-recall", "locomo10.json.gz", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_run_of_revision_1_is_repeated_and_resumed_hit_for_hit(request, tmp_path, folder, dataset):
    file = request.getfixturevalue("data") / dataset if dataset else tmp_path / "dev.json"
    if not dataset:
        bench.scenario("software-dev", file)
    bench.rerun(PUBLISHED / folder, file, again := tmp_path / "again")

    journal = again / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[: len(lines) // 2]))
    (again / "manifest.json").unlink()
    resumed = bench.retrieve(file, again, top_k=10) if dataset else bench.run(file, again)

    assert (resumed.system.version, resumed.system.options) == ("1", {})
    before, now = ([each.retrieval.hits for each in read_records(run)] for run in (PUBLISHED / folder, again))
    assert now == before
