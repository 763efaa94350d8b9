"""Each floor is just under the figure in docs/baselines.md."""

import pytest

from crossjudge import bench

pytestmark = pytest.mark.slow
MODELS = {
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
}
WITH_MODELS = {
    "id": "models",
    "marks": pytest.mark.too_heavy_for_ci("on a CPU it embeds every turn, and reranks for 3 s a question"),
}


@pytest.mark.parametrize(
    ("options", "floor"), [pytest.param({}, 0.785, id="keyless"), pytest.param(MODELS, 0.815, **WITH_MODELS)]
)
def test_turn_recall_on_locomo(data, tmp_path, options, floor):
    manifest = bench.retrieve(data / "locomo10.json.gz", tmp_path, options=options)
    assert manifest.retrieval.turn["recall@10"] >= floor


@pytest.mark.parametrize(
    ("options", "floor"), [pytest.param({}, 0.955, id="keyless"), pytest.param(MODELS, 0.995, **WITH_MODELS)]
)
def test_session_recall_on_longmemeval(data, tmp_path, options, floor):
    manifest = bench.retrieve(data / "longmemeval_s_60.json.gz", tmp_path, options=options)
    assert manifest.retrieval.session["recall@5"] >= floor
