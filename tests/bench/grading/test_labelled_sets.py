import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError, IncompleteError
from support.datasets import write_json
from support.grading import write_lines

FACTS = {"judges": "builtin/facts"}


def tally(score):
    counts = score.counts
    return counts.true_accepts, counts.false_accepts, counts.true_rejects, counts.false_rejects, score.invalid


def rows():
    said = [("Oslo", "yes", "yes"), ("Oslo", "no", "no"), ("Bergen", "yes", None), ("Rome", "no", "yes")]
    return [
        {"question": f"Where is office {at}?", "gold": ["Lima", "Oslo"], "response": answer, "label": label}
        | {"annotators": [label, "yes"], "gpt-x": own, "is_abstention": False, "stars": at + 1}
        for at, (answer, label, own) in enumerate([*said, ("Oslo", "ambiguous", "yes")])
    ]


def test_judges_and_a_files_own_verdicts_are_scored_against_the_labels_and_nothing_gates(server, tmp_path):
    server.script = lambda seen: "yes"
    file, judges = write_lines(tmp_path / "set.jsonl", rows()), ["builtin/facts", "openai/judge"]
    found = bench.audit(out=tmp_path / "out", labels=file, judges=judges, strict=True)

    assert {name: tally(score) for name, score in found.labels.items()} == {
        "builtin/facts": (1, 1, 1, 1, 0),
        "gpt-x": (1, 1, 1, 0, 1),
        "openai/judge": (2, 2, 0, 0, 0),
    }
    lenient = found.model_dump(mode="json")["labels"]["openai/judge"]
    assert [lenient[key] for key in ("n", "agreement", "falseAccepts", "falseRejects", "kappa")] == [
        4,
        50,
        100,
        0,
        0,
    ]
    assert (found.audit, found.label_set.people.agreement) == ({}, 50)
    assert found.label_set.left_out == {"no label of right or wrong": 1}
    assert bench.verify(tmp_path / "out") == found
    assert "office" not in "".join(path.read_text() for path in (tmp_path / "out").glob("[em]*.json*"))


def test_a_sheet_with_a_column_for_each_annotator_is_labelled_by_their_majority(tmp_path):
    (file := tmp_path / "set.csv").write_text(
        "Question;Answer;Prediction;Rater 1;Rater 2;Rater 3;Verdict\n"
        "Where?;['Lima', 'Oslo'];Oslo;TRUE;FALSE;TRUE;correct\n"
        "Who?;Ada;Bo;0;0;1;correct\nWhy?;Rain;Sun;1;0;;wrong\n"
    )
    found = bench.audit(labels=file, **FACTS)
    assert {name: tally(score) for name, score in found.labels.items()} == {
        "Verdict": (1, 1, 0, 0, 0),
        "builtin/facts": (1, 0, 1, 0, 0),
    }


def test_evounas_layout_gives_an_answer_for_each_system_and_splits_its_golds(tmp_path):
    def row(gold, a, b, **more):
        said = {"answer_a": a, "judge_a": True, "answer_b": b, "judge_b": False, "improper": False}
        return {"question": f"What of {gold}?", "golden_answer": gold, **said, **more}

    items = [
        row("Lima/Oslo", "Oslo", "Rome"),
        row("24/7", "24/7", "7", judge_b=None),
        row("x", "x", "y", improper=True),
    ]
    items[0]["question"] = "Where is it?"
    file = write_json(tmp_path / "evouna.json", items)
    found = bench.audit(labels=file, **FACTS)
    assert {name: tally(score) for name, score in found.labels.items()} == {"builtin/facts": (2, 0, 1, 0, 0)}
    assert sorted(found.label_set.left_out.values()) == [1, 2]
    assert bench.audit(labels=file, sample=2, **FACTS).labels["builtin/facts"].n == 2
    with pytest.raises(BadInputError, match="EVOUNA's layout"):
        bench.audit(labels=file, columns={"answer": "answer_a"}, **FACTS)


def test_two_columns_that_could_be_the_label_are_refused_until_one_is_named(tmp_path):
    file = write_lines(tmp_path / "set.jsonl", [row | {"human_a": "yes", "human_b": "no"} for row in rows()])
    with pytest.raises(
        BadInputError, match=r"(?s)`human_a` and `human_b`.* may each hold.*--column label=human_a"
    ):
        bench.audit(labels=file, **FACTS)
    assert tally(bench.audit(labels=file, columns={"label": "human_b"}, **FACTS).labels["builtin/facts"]) == (
        0,
        3,
        2,
        0,
        0,
    )


def labelled(tmp_path, **columns):
    """The first answer is right, and the others are wrong."""
    rows = (
        {"question": f"Office {at}?", "gold": "Oslo", "response": "Rome" if at else "Oslo"}
        | dict(zip(columns, own, strict=True))
        for at, own in enumerate(zip(*columns.values(), strict=True))
    )
    return write_lines(tmp_path / "set.jsonl", rows)


@pytest.mark.parametrize("role", ["label", "verdict"])
@pytest.mark.parametrize(
    ("column", "why"),
    [({"stars": [5, 1, 1]}, "on a scale"), ({"is_wrong": [False, True, True]}, "true for a wrong answer")],
)
def test_a_named_column_in_which_1_is_not_right_is_refused(tmp_path, role, column, why):
    file = labelled(tmp_path, label=["yes", "no", "no"], **column)
    with pytest.raises(BadInputError, match=why):
        bench.audit(labels=file, columns={role: [*column]}, **FACTS)


def test_what_is_neither_right_nor_wrong_is_left_out_and_named(tmp_path, caplog):
    found = bench.audit(labels=labelled(tmp_path, label=["yes", "no", "no", "partly", "bad"]), **FACTS)
    assert tally(found.labels["builtin/facts"]) == (1, 0, 2, 0, 0)
    assert "'partly' (1), 'bad' (1)" in caplog.text


def test_a_flag_about_the_labelling_is_taken_for_no_label(tmp_path):
    file = labelled(tmp_path, label=["yes", "no"], human_checked=[True, True])
    with pytest.raises(
        BadInputError, match=r"(?s)`label` and `human_checked` may each hold.*--column label=label"
    ):
        bench.audit(labels=file, **FACTS)
    people = {"annotator_a": ["yes", "no"], "annotator_b": ["yes", "no"], "annotator_agreement": [True, True]}
    found = bench.audit(labels=labelled(tmp_path, human_label=["yes", "no"], **people), **FACTS)
    assert (found.columns["label"], found.label_set.people.agreement) == ("human_label", 100)


def test_a_row_for_each_person_is_one_answer_with_their_majority(tmp_path):
    said = {"Oslo": ["yes", "yes", "no"], "Rome": ["no", "yes", "no"]}
    rows = (
        {"question": "Where?", "gold": "Oslo", "response": answer, "annotator_id": at, "label": labels[at]}
        for at in range(3)
        for answer, labels in said.items()
    )
    found = bench.audit(labels=write_lines(tmp_path / "set.jsonl", rows), **FACTS)
    assert (tally(found.labels["builtin/facts"]), found.label_set.people.agreement) == ((1, 0, 1, 0, 0), 50)


def test_an_audit_that_the_cap_stopped_goes_on_and_asks_about_no_answer_twice(server, tmp_path):
    server.script = lambda seen: "yes"
    file = labelled(tmp_path, label=["yes", *["no"] * 29], gpt_4=["yes"] * 30)
    options = {"labels": file, "judges": "openai/judge", "no_cache": True, "concurrency": 1}
    options["models"] = {"openai/judge": {"input_price": 1000, "output_price": 0}}
    with pytest.raises(IncompleteError) as stopped:
        bench.audit(out=tmp_path / "out", max_cost=3, **options)
    assert 0 < len(server.asked("judge")) < 30 and stopped.value.manifest.usage.spent <= 3
    found = bench.audit(out=tmp_path / "out", max_cost=100, **options)
    assert len(server.asked("judge")) == 30
    assert {tally(score) for score in found.labels.values()} == {(1, 29, 0, 0, 0)} and len(found.labels) == 2


@pytest.mark.slow
def test_gpt_4s_recorded_verdicts_on_nq301_come_out_as_published(data):
    found = bench.audit(labels=data / "labels/nq301.jsonl", judges="builtin/overlap")
    assert tally(found.labels["gpt-4"]) == (679, 89, 582, 137, 3)
    people = found.label_set.people
    assert (round(people.false_accepts), round(people.false_rejects)) == (13, 13)
