import gzip
import json

import pytest

from crossjudge import bench
from crossjudge.bench.api.grade import grade
from crossjudge.manifests import BadInputError
from support.command import lines
from support.datasets import locomo_item, longmemeval, write_json
from support.grading import counts, write_lines

ASKED = locomo_item()["qa"]
# Of the second conversation: a right answer, a right number, a wrong one, and a refusal in category 5.
SAID = [("a kayak", True), (2023, True), ("sang", False), ("The history does not say.", True)]
ROWS = [
    (n, qa["question"], qa.get("answer", "TRAP"), qa["category"], *said)
    for n, (qa, said) in enumerate(zip(ASKED, SAID, strict=True))
][::-1]
# Answers that equal the golds have to be named.
PERFECT = {"answer": "hypothesis"}
FILES = {
    "mem0": {
        "metadata": {"benchmark": "locomo", "judge_model": "theirs"},
        "evaluations": [
            {
                "question_id": f"conv1_q{n}",
                "question": q,
                "ground_truth_answer": gold,
                "category": kind,
                "cutoff_results": {
                    "top_200": {"judgment": "CORRECT" if ok else "WRONG", "generated_answer": said},
                    "top_50": {"score": 0.0, "generated_answer": "nothing"},
                },
            }
            for n, q, gold, kind, said, ok in ROWS
        ],
    },
    "mem0-legacy": {
        "1": [
            {"question": q, "answer": gold, "response": said, "category": str(kind), "llm_score": int(ok)}
            for _, q, gold, kind, said, ok in ROWS
        ]
    },
    "zep": {
        "locomo_experiment_user_1": [
            {"question": q, "golden_answer": gold, "answer": said, "category": kind, "grade": ok}
            for _, q, gold, kind, said, ok in ROWS
        ]
    },
    "evermemos": {
        "detailed_results": {
            "locomo_exp_user_1": [
                {
                    "question_id": f"locomo_1_qa{n}",
                    "question": q,
                    "golden_answer": gold,
                    "generated_answer": said,
                    "llm_judgments": {"judgment_1": not ok, "judgment_2": ok, "judgment_3": ok},
                    "category": str(kind),
                }
                for n, q, gold, kind, said, ok in ROWS
            ]
        }
    },
    "vectorize": {
        "dataset": "locomo",
        "judge_llm": None,
        "results": [
            {
                "query_id": f"conv-30_q{n}",
                "query": q,
                "answer": said,
                "gold_answers": [gold],
                "correct": ok,
                "meta": {"category": "adversarial" if kind == 5 else "misnamed"},
            }
            for n, q, gold, kind, said, ok in ROWS
        ],
    },
    "supermemory": {
        "benchmark": "locomo",
        "judge": "theirs",
        "evaluations": [
            {
                "questionId": f"conv-30-q{n}",
                "questionType": "adversarial" if kind == 5 else "misnamed",
                "question": q,
                "hypothesis": said,
                "groundTruth": gold,
                "label": "correct" if ok else "incorrect",
            }
            for n, q, gold, kind, said, ok in ROWS
        ],
    },
    "plain": [
        {
            "id": f"conv-30#{n}",
            "Question": q,
            "answer": gold,
            "prediction": said,
            "category": kind,
            "correct": ok,
        }
        for n, q, gold, kind, said, ok in ROWS
    ],
}


@pytest.fixture
def locomo(tmp_path):
    return write_json(tmp_path / "locomo.json", [locomo_item("conv-26"), locomo_item("conv-30")])


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_recognised_and_joined_to_the_datasets_own_questions(tmp_path, locomo, name):
    (path := tmp_path / "answers").write_bytes(gzip.compress(json.dumps(FILES[name]).encode()))
    manifest = grade(path, tmp_path / "out", dataset=locomo)

    assert (manifest.origin.format, manifest.verdict_source) == (name, "imported")
    assert [record["id"] for record in lines(tmp_path / "out/records.jsonl")] == [
        f"conv-30#{n}" for n in range(4)
    ]
    assert (manifest.results.overall.total, list(counts(manifest.results.overall).values())) == (3, [(2, 0)])
    assert set(manifest.results.categories) == {"single-hop", "temporal", "multi-hop", "adversarial"}
    assert (manifest.dataset.questions, manifest.dataset.available, manifest.origin.missing_rows) == (4, 8, 4)
    assert bench.verify(tmp_path / "out") == manifest


@pytest.mark.parametrize("name", FILES)
def test_each_format_can_be_judged_afresh_with_no_dataset(tmp_path, name):
    out = tmp_path / "out"
    results = grade(write_json(tmp_path / "a.json", FILES[name]), out, judges=["builtin/facts"]).results

    assert counts(results.overall) == {"builtin/facts": (2, 0)}
    assert list(counts(results.claimed.overall).values()) == [(2, 0)]
    assert results.aside == ("adversarial",)
    assert "TRAP" not in (out / "transcripts.jsonl").read_text()
    assert "kayak" not in "".join((out / file).read_text() for file in ("records.jsonl", "events.jsonl"))


def test_a_mem0_cutoff_can_be_chosen_and_is_named(tmp_path):
    path = write_json(tmp_path / "a.json", FILES["mem0"])
    manifest = grade(path, tmp_path / "out", cutoff="50")
    assert (manifest.origin.cutoff, counts(manifest.results.overall)) == ("top_50", {"theirs": (0, 0)})
    with pytest.raises(BadInputError, match="Use top_50 or top_200"):
        grade(path, tmp_path / "other", cutoff="7")


def official(number, hypothesis, label=None):
    graded = {} if label is None else {"autoeval_label": {"model": "theirs", "label": label}}
    return {"question_id": f"q{number:03d}", "hypothesis": hypothesis, **graded}


def test_blank_unjudged_repeated_and_unmatched_rows_are_each_accounted_for(tmp_path):
    rows = [
        official(0, "code-0", 1),
        official(1, "a guess", False),
        official(1, "code-1", True),
        official(2, "code-2"),
        official(3, None),
        official(4, ""),
        official(4, "code-4", True),
        official(99, "code-99", True),
    ]
    path, dataset = write_lines(tmp_path / "a.jsonl", rows), longmemeval(tmp_path, 7)
    own = grade(path, tmp_path / "own", dataset=dataset)
    afresh = grade(path, tmp_path / "afresh", dataset=dataset, judges=["builtin/overlap"])

    verdicts = [record["verdicts"]["theirs"] for record in lines(tmp_path / "own/records.jsonl")]
    assert verdicts == ["correct", "incorrect", "invalid", "failed", "correct"]
    assert (own.origin.missing_rows, own.origin.repeated_rows, own.origin.unmatched_rows) == (2, 2, 1)
    assert own.retrieval.session == afresh.retrieval.session == "not measured"
    assert (afresh.results.overall.failed, counts(afresh.results.overall)) == (1, {"builtin/overlap": (3, 0)})
    assert counts(afresh.results.claimed.overall) == counts(own.results.overall)


def test_the_nth_row_of_a_repeated_question_is_its_nth_occurrence(tmp_path):
    dataset = write_json(tmp_path / "d.json", [locomo_item("conv-26", [ASKED[0], ASKED[1], ASKED[0]])])
    rows = [
        {"question": "what did bo  buy", "response": text, "llm_score": 1} for text in ("one", "two", "three")
    ]
    manifest = grade(write_json(tmp_path / "a.json", {"0": rows}), tmp_path / "out", dataset=dataset)
    answers = {row["id"]: row["answer"] for row in lines(tmp_path / "out/transcripts.jsonl")}
    assert (answers, manifest.origin.repeated_rows) == ({"conv-26#0": "one", "conv-26#2": "two"}, 1)


def test_an_id_whose_question_is_another_is_joined_by_its_text_or_not_at_all(tmp_path, locomo):
    rows = [
        {"id": "conv-26#0", "question": ASKED[2]["question"], "answer": "x", "correct": 1},
        {"id": "conv-26#1", "question": "Who wrote the letter?", "answer": "x", "correct": 1},
    ]
    manifest = grade(write_lines(tmp_path / "a.jsonl", rows), tmp_path / "out", dataset=locomo)
    assert (list(manifest.results.categories), manifest.origin.unmatched_rows) == (["multi-hop"], 1)


def test_a_spreadsheet_with_a_row_for_each_judge_and_pass_is_read(tmp_path):
    rows = ["Results", "Question;Answer;Judge;Verdict", "Où?;Paris;a;yes", "Où?;Paris;b;FAIL.", "Qui?;Bo;a;1"]
    (path := tmp_path / "a.csv").write_text("\r\n".join(rows), encoding="utf-16")
    manifest = grade(path, tmp_path / "out")
    assert (counts(manifest.results.overall), manifest.origin.repeated_rows) == (
        {"a": (2, 0), "b": (0, 1)},
        0,
    )


def test_passes_that_tie_do_not_make_an_answer_correct(tmp_path):
    passes = [[True, False], [True, None], [None, "ERROR"]]
    rows = [
        {"question_id": n, "generated_answer": "x", "llm_judgments": each} for n, each in enumerate(passes)
    ]
    results = grade(write_json(tmp_path / "a.json", {"detailed_results": rows}), tmp_path / "out").results
    assert (counts(results.overall), results.passes) == ({"file": (1, 1)}, {"file": (2, 0)})


@pytest.mark.parametrize("wrapper", ["detailed_results", "rows"])
def test_a_row_with_no_prediction_is_not_given_its_gold_as_one(tmp_path, wrapper):
    rows = [
        official(n, None) | {"answer": f"code-{n}", "generated_answer": said}
        for n, said in enumerate(["code-0", None])
    ]
    path = write_json(tmp_path / "a.json", {wrapper: rows})
    overall = grade(path, tmp_path / "out", dataset=longmemeval(tmp_path, 2)).results.overall
    assert (overall.failed, counts(overall)["builtin/facts"]) == (1, (1, 0))


def test_a_file_with_no_verdicts_gets_the_keyless_judges_and_can_be_sampled(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [official(n, f"code-{n}") for n in range(6)])
    manifest = grade(path, tmp_path / "out", dataset=longmemeval(tmp_path, 6), sample=4, columns=PERFECT)
    assert counts(manifest.results.overall) == {"builtin/facts": (4, 0), "builtin/overlap": (4, 0)}
    assert (manifest.results.claimed, manifest.origin.missing_rows) == (None, 0)


def test_imported_answers_are_no_headline_even_after_a_second_grading(server, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [official(n, f"code-{n}", n > 4) for n in range(20)])
    grade(path, tmp_path / "first", dataset=longmemeval(tmp_path, 20), columns=PERFECT)
    judges = ["openai/judge-a", "openai/judge-b"]
    second = grade(tmp_path / "first", tmp_path / "second", judges=judges, no_audit=True)

    assert second.results.overall.reasons == ("imported-answers", "audit-skipped", "altered-dataset")
    assert counts(second.results.claimed.overall) == {"theirs": (15, 0)}
    assert second.origin.earlier_judges == ("theirs",)


@pytest.mark.parametrize(
    ("content", "with_dataset", "message"),
    [
        ('{"question_id": "q000", "hypothesis": "x"}', False, "gives no question for 'q000'.*Add --dataset"),
        ('{"question_id": "zzz", "hypothesis": "x"}', True, "none of its 1 row matches"),
        ('{"question_id": "q000", "hypothesis": ""}', True, "every answer in it is blank"),
        ("id,answer,verdict\nq000,x,corect", False, "line 2: 'corect' cannot be read as a verdict"),
        ('{"scores": [1, 2]}', False, "no column is known to name the question"),
        ('{"results": [{"query_id": "q", "answer": "cut', False, "cut short"),
        ('[{"question_id": "q", "answer": "x", "haystack_sessions": []}]', False, "this is a dataset"),
        ("[]", False, "holds no answer"),
        ("", False, "the file is empty"),
    ],
)
def test_a_file_that_cannot_be_graded_is_refused_and_nothing_is_written(
    tmp_path, content, with_dataset, message
):
    (path := tmp_path / "answers").write_text(content)
    with pytest.raises(BadInputError, match=message):
        grade(path, tmp_path / "out", dataset=longmemeval(tmp_path, 1) if with_dataset else None)
    assert not (tmp_path / "out").exists()


def test_a_reasoning_trace_in_an_imported_answer_is_not_graded(tmp_path):
    answers = [
        "<think>Is it code-0?</think>A hairpin.",
        "Not a hairpin.</think>code-1",
        "<think>code-2, or",
        "code-3 <reasoning>It says so.</reasoning>",
    ]
    rows = [{"question_id": f"q{n:03d}", "prediction": text} for n, text in enumerate(answers)]
    file = write_json(tmp_path / "answers.json", rows)
    grade(file, tmp_path / "out", dataset=longmemeval(tmp_path, 4), judges=["builtin/overlap"])
    verdicts = [record["verdicts"]["builtin/overlap"] for record in lines(tmp_path / "out/records.jsonl")]
    assert verdicts == ["incorrect", "correct", "failed", "correct"]
