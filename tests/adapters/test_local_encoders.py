import json
from datetime import datetime

import numpy as np
import pytest

from crossjudge.adapters import Models, Query, Session, Turn
from crossjudge.adapters.models.local.encoders import LocalEmbedder, LocalReranker
from crossjudge.adapters.recall.pipeline import Recall
from crossjudge.manifests.errors import BadInputError

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "pear", "kiln", "query"]
TEXTS = ["red pear green kiln red", "kiln", "green pear"]


@pytest.fixture
def make(tmp_path):
    """Saves a tiny model with random weights, and the given JSON files beside it."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def save(name, kind="BertModel", files=()):
        torch.manual_seed(0)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        config = transformers.BertConfig(vocab_size=len(WORDS), num_labels=1, initializer_range=1.0, **sizes)
        getattr(transformers, kind)(config).save_pretrained(tmp_path / name)
        vocabulary = {word: at for at, word in enumerate(WORDS)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path / name)
        for file, content in dict(files).items():
            (tmp_path / name / file).parent.mkdir(exist_ok=True)
            (tmp_path / name / file).write_text(json.dumps(content))
        return f"local/{tmp_path / name}"

    return save


def modules(*kinds):
    return [{"type": f"sentence_transformers.models.{kind}", "path": kind} for kind in kinds]


def test_a_text_embeds_alike_alone_and_in_a_padded_batch(make):
    embedder = LocalEmbedder(make("plain"))
    together = embedder.embed(TEXTS)
    assert np.allclose(together, [embedder.embed([text])[0] for text in TEXTS], atol=1e-4)
    assert not np.allclose(together[0], together[1], atol=1e-2)


def test_the_pooling_length_and_prompts_of_a_sentence_transformers_model_are_followed(make):
    plain = LocalEmbedder(make("plain"))
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False, "include_prompt": True}
    first = LocalEmbedder(
        make("cls", files={"modules.json": modules("Pooling"), "Pooling/config.json": pooling})
    )
    assert not np.allclose(first.embed(TEXTS), plain.embed(TEXTS), atol=1e-2)

    files = {
        "sentence_bert_config.json": {"max_seq_length": 4},
        "config_sentence_transformers.json": {"prompts": {"query": "query "}},
    }
    prompted = LocalEmbedder(make("prompted", files=files))
    assert np.allclose(prompted.embed(["red pear kiln"]), plain.embed(["red pear"]), atol=1e-4)
    assert np.allclose(prompted.embed(["red"], query=True), plain.embed(["query red"]), atol=1e-4)


def test_a_model_that_would_give_wrong_scores_is_refused(make):
    with pytest.raises(BadInputError, match="Dense step is not supported"):
        LocalEmbedder(make("dense", files={"modules.json": modules("Transformer", "Dense")}))
    with pytest.raises(BadInputError, match="not a cross-encoder"):
        LocalReranker(make("plain"))


def test_a_missing_or_empty_folder_is_bad_input(make, tmp_path):
    with pytest.raises(BadInputError, match="there is no folder"):
        LocalEmbedder(f"local/{tmp_path}/absent")
    with pytest.raises(BadInputError, match="cannot be loaded"):
        LocalEmbedder(str(tmp_path))


def search(texts, question, **options):
    memory, now = Recall(**options), datetime(2025, 1, 1)
    for at, text in enumerate(texts):
        memory.add(Session(str(at), now, (Turn(str(at), "user", "user", text),)))
    return [texts[int(hit.sources[0])] for hit in memory.search(Query(question, now))]


def test_recall_follows_its_reranker_between_turns_that_the_lanes_cannot_tell_apart(make):
    name = make("judge", "BertForSequenceClassification")
    texts = ["pear red", "pear green", "pear kiln", "red pear", "green pear"]
    plain = search(texts, "pear")
    odds = LocalReranker(name).score("pear", [f"user: {text}" for text in texts])
    assert search(texts, "pear", reranker=name) == [texts[at] for at in np.argsort(-odds)] != plain
    assert search(texts, "pear", reranker=name, rerank=False) == plain
    assert "rerank" in Recall.describe({"reranker": name}, Models()).notes["stages"]


@pytest.mark.slow
def test_real_models_find_a_paraphrase(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSJUDGE_CACHE_DIR", str(tmp_path))
    texts = ["The tax form is due soon.", "We adopted a beagle puppy.", "The train was late again."]
    models = {
        "embedder": "sentence-transformers/all-MiniLM-L6-v2",
        "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
    }
    assert search(texts, "What breed is our dog?") == []
    assert search(texts, "What breed is our dog?", **models)[0] == texts[1]
