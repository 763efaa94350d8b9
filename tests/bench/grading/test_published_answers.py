import pytest

from crossjudge import bench
from crossjudge.bench.api.grade import grade
from support.grading import counts

LOCOMO, LONGMEMEVAL = "locomo10.json.gz", "longmemeval_oracle.json.gz"
FIGURES = {
    "longmemeval-official.jsonl.gz": (LONGMEMEVAL, 303, 500),
    "longmemeval-mem0.json.gz": (LONGMEMEVAL, 455, 500),
    "locomo-mem0-legacy.json.gz": (LOCOMO, 1167, 1540),
    "locomo-zep.json.gz": (LOCOMO, 1157, 1540),
    "locomo-full-context-short.json.gz": (LOCOMO, 1145, 1540),
    "locomo-full-context-long.json.gz": (LOCOMO, 1427, 1540),
    "locomo-wrong-specific.json.gz": (LOCOMO, 97, 762),
    "locomo-wrong-vague.json.gz": (LOCOMO, 455, 762),
}


@pytest.mark.slow
@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("name", FIGURES)
def test_a_published_files_own_verdicts_give_its_published_figure(data, tmp_path, name, joined):
    dataset, correct, total = FIGURES[name]
    errata = data / "errata/locomo-errors.json.gz" if total == 1540 else None
    manifest = grade(
        data / "answers" / name, tmp_path, dataset=data / dataset if joined else None, errata=errata
    )
    results, origin = manifest.results, manifest.origin

    assert (list(counts(results.overall).values()), results.overall.total) == ([(correct, 0)], total)
    assert (origin.repeated_rows, origin.unmatched_rows) == (500 * (name == "longmemeval-mem0.json.gz"), 0)
    if errata:
        assert (results.without_faulty.faulty, round(results.without_faulty.ceiling, 2)) == (99, 93.57)
        assert len(manifest.errata.citation_only) == 57
        sizes = {category: cell.total for category, cell in results.categories.items()}
        assert sizes == {"multi-hop": 282, "temporal": 321, "open-domain": 96, "single-hop": 841}
    if name == "locomo-full-context-short.json.gz":
        assert results.passes == {"gpt-4o-mini": (1143, 1144, 1145)}
    if name == "longmemeval-official.jsonl.gz":
        assert (list(counts(results.abstention).values()), results.abstention.total) == ([(28, 0)], 30)
        # The file names no question's type.
        assert [round(mean, 2) for mean in results.type_averaged.values()] == [65.40 if joined else 60.6]


def test_multi_hop_f1_is_what_locomos_own_script_gives_for_zeps_answers(data, tmp_path):
    graded = bench.grade(data / "answers/locomo-zep.json.gz", tmp_path, dataset=data / "locomo10.json.gz")
    assert graded.results.categories["multi-hop"].f1 == pytest.approx(0.232, abs=0.001)
