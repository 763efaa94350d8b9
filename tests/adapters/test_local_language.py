import asyncio
import os
import shutil

import pytest

from crossjudge import bench
from crossjudge.adapters.models.backend import YES_OR_NO, ModelSettings, Request
from crossjudge.adapters.models.local.language import LocalBackend
from crossjudge.bench.api.audit import audit
from crossjudge.bench.api.run import run
from crossjudge.bench.api.verify import verify
from crossjudge.judges.item import Item
from crossjudge.judges.judge import judge_request
from crossjudge.judges.templates import Templates, shipped_templates
from crossjudge.judges.verdicts import parse_verdict
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.base import Rubric
from crossjudge.manifests.schemas.events import Outcome

torch = pytest.importorskip("torch", reason="local models need the local extra")
transformers = pytest.importorskip("transformers", reason="local models need the local extra")

WORDS = "<pad> </s> <unk> yes no Yes No red green blue kayak hen the is"
WINDOW = 400
KINDS = ("chat", "seq2seq", "entailment")
TEXTS = ["the kayak is red", "hen", "the hen is green the kayak is blue no"]


def save_tokenizer(folder, chat):
    from tokenizers import Tokenizer, models, pre_tokenizers

    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS.split())}, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    specials = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, model_max_length=WINDOW, **specials
    )
    if chat:
        tokenizer.chat_template = "{% for m in messages %}{{ m.content }} </s> {% endfor %}is"
    tokenizer.save_pretrained(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A model of each kind with random weights: it shows the plumbing, never accuracy."""
    torch.manual_seed(0)
    ids = {"vocab_size": len(WORDS.split()), "pad_token_id": 0, "eos_token_id": 1}
    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    size |= {"initializer_range": 0.5}
    t5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    labels = {"id2label": dict(enumerate(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]))}
    built = {
        "chat": transformers.LlamaForCausalLM(transformers.LlamaConfig(**ids, **size, bos_token_id=None)),
        "seq2seq": transformers.T5ForConditionalGeneration(transformers.T5Config(**ids, **t5)),
        "entailment": transformers.BertForSequenceClassification(
            transformers.BertConfig(**ids, **size, **labels)
        ),
        "sentiment": transformers.BertForSequenceClassification(transformers.BertConfig(**ids, **size)),
    }
    root = tmp_path_factory.mktemp("models")
    for kind, model in built.items():
        model.save_pretrained(root / kind)
        save_tokenizer(root / kind, chat=kind == "chat")
    return root


def send(folder, requests, **settings):
    async def together():
        backend = LocalBackend(f"local/{folder}", ModelSettings(**settings))
        try:
            return await asyncio.gather(*map(backend.send, requests))
        finally:
            await backend.close()

    return asyncio.run(together())


def decide(text):
    messages = [{"role": "user", "content": part} for part in (text, "the hen")]
    return Request({"messages": messages, YES_OR_NO: True})


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_decides_as_its_calls_would_alone(tiny, kind):
    together = [reply.text for reply in send(tiny / kind, map(decide, TEXTS))]
    assert together == [send(tiny / kind, [decide(text)])[0].text for text in TEXTS]
    assert len(set(together)) > 1
    assert all(map(parse_verdict, together))


def test_a_batch_writes_as_its_calls_would_alone(tiny):
    together = send(tiny / "chat", map(Request.of, TEXTS), max_tokens=5)
    assert together == [send(tiny / "chat", [Request.of(text)], max_tokens=5)[0] for text in TEXTS]
    assert [reply.tokens.input for reply in together] == [6, 3, 11]
    assert Outcome.CUT_OFF in {reply.outcome for reply in together}


def test_calls_that_wait_together_share_one_pass_of_the_network(tiny):
    sizes = []

    def note(module, _inputs, output):
        if isinstance(module, transformers.BertForSequenceClassification):
            sizes.append(len(output.logits))

    with torch.nn.modules.module.register_module_forward_hook(note):
        send(tiny / "entailment", map(decide, TEXTS * 4))
    assert sum(sizes) == 12
    assert len(sizes) <= 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_prompt_that_does_not_fit_overflows_and_its_neighbour_is_answered(tiny, kind):
    long, short = send(tiny / kind, [decide("hen " * WINDOW), decide("hen")])
    assert (long.outcome, short.outcome) == (Outcome.OVERFLOW, Outcome.OK)
    assert f"window of {WINDOW}" in long.text


def test_a_special_token_in_the_text_is_read_as_text(tiny):
    marked, spaced = send(tiny / "chat", [decide("hen </s> yes"), decide("hen < /s> yes")])
    assert marked == spaced


def test_a_system_gets_its_reply_in_openais_form_and_is_denied_tools(tiny):
    body = {"messages": [{"role": "user", "content": [{"type": "text", "text": "hen"}]}], "max_tokens": 3}
    reply, tools = send(tiny / "chat", [Request(body, raw=True), Request(body | {"tools": [{}]}, raw=True)])
    assert reply.raw["choices"][0]["message"]["content"] == reply.text
    assert reply.raw["usage"]["prompt_tokens"] == 3
    assert tools.outcome is Outcome.DENIED


def test_a_classifier_writes_nothing_and_one_without_entailment_is_bad_input(tiny):
    assert send(tiny / "entailment", [Request.of("hen")])[0].outcome is Outcome.REFUSED
    with pytest.raises(BadInputError, match="can neither answer nor judge"):
        send(tiny / "sentiment", [])


def test_a_classifier_is_refused_as_the_reader_and_passes_the_preflight_as_a_judge(tiny):
    classifier = f"local/{tiny / 'entailment'}"
    with pytest.raises(BadInputError, match="cannot write an answer"):
        bench.demo(system="none", reader=classifier)
    usage = bench.demo(system="none", judges=[classifier], sample=1, no_audit=True).usage
    assert (usage.stages["preflight"].calls, usage.requests.failed) == (1, 0)


def test_changed_weights_get_no_cached_reply_and_torn_ones_are_bad_input(tiny, tmp_path):
    folder = shutil.copytree(tiny / "chat", tmp_path / "chat")
    before = LocalBackend(f"local/{folder}", ModelSettings()).address
    os.truncate(folder / "model.safetensors", 100)
    assert LocalBackend(f"local/{folder}", ModelSettings()).address != before
    with pytest.raises(BadInputError, match="cannot be loaded"):
        audit(judges=[f"local/{folder}"], no_cache=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rubric", Rubric)
def test_every_kind_of_judge_is_shown_the_answer_and_any_gold_it_must_match(tiny, kind, rubric):
    item = Item("@question", "@gold", "@answer", rubric)
    prompt = str(judge_request(f"local/{tiny / kind}", item, Templates(shipped_templates())).body)
    assert "@answer" in prompt
    assert "@gold" in prompt or rubric.unanswerable


def test_random_judges_give_readable_verdicts_and_fail_the_audit(tiny):
    judges = [f"local/{tiny / kind}" for kind in ("seq2seq", "entailment")]
    manifest = audit(judges=judges, no_cache=True)
    assert [(manifest.audit[judge].invalid, manifest.audit[judge].passed) for judge in judges] == [
        (0, False)
    ] * 2


@pytest.mark.slow
@pytest.mark.too_heavy_for_ci("its three models are 3 GB to download")
def test_a_local_reader_and_two_local_judges_complete_a_sample_of_locomo(data, tmp_path):
    judges = ["local/google/flan-t5-base", "local/facebook/bart-large-mnli"]
    reader = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
    options = {"system": "bm25", "sample": 12, "context_tokens": 300, "no_audit": True, "no_cache": True}
    manifest = run(data / "locomo10.json.gz", tmp_path / "run", reader=reader, judges=judges, **options)
    overall = manifest.results.overall
    assert manifest.complete
    assert overall.failed == 0
    assert [overall.judges[judge].invalid for judge in judges] == [0, 0]
    assert "judge-local-entailment.j2" in manifest.prompts
    verify(tmp_path / "run")
