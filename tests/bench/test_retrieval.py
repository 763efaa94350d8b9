import pytest

from crossjudge.bench.scoring.retrieval import question_scores, ranked_sources


def test_scores_of_a_worked_example():
    scores = question_scores(["x", "a", "y", "z", "w", "b"], {"a", "b", "c"}, (1, 5, 10))
    assert (scores["recall@1"], scores["recall@5"], scores["recall@10"]) == (0, 1 / 3, 2 / 3)
    assert (scores["recallAny@5"], scores["recallAll@10"], scores["precision@5"], scores["mrr"]) == (
        1,
        0,
        0.2,
        0.5,
    )
    assert scores["ndcg@10"] == pytest.approx((0.63093 + 0.35621) / (1 + 0.63093 + 0.5), abs=1e-5)


def test_k_counts_distinct_sources_so_one_wide_hit_gains_nothing():
    hits = [["s1-000", "s1-001"], ["s1-000"], ["s2"], ["s3-000"]]
    assert ranked_sources(hits, "turn") == ["s1-000", "s1-001", "s3-000"]
    assert ranked_sources(hits, "session") == ["s1", "s2", "s3"]
