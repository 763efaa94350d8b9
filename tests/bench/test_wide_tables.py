"""The cost of a table follows its size. Comparing each of these columns with each other takes 10^10 steps."""

import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError

pytestmark = pytest.mark.slow
WIDE = 100_000
ANSWERS = "question_id,question,gold,answer", "a,Who?,Ann,Ann", "b,Where?,Rome,Ann"


def table(path, lines, name="x{}", cell="1", columns=WIDE):
    """Writes the lines, with further columns that all hold the same cell."""
    header, *rows = lines
    more = ",".join(name.format(at) for at in range(columns))
    path.write_text("\n".join([f"{header},{more}", *(row + f",{cell}" * columns for row in rows)]))
    return path


@pytest.mark.parametrize(("name", "cell"), [("raw_response_{}", "Bo"), ("x{}", "Ann")])
def test_grade_reads_columns_that_could_each_be_the_answer_or_the_gold(tmp_path, name, cell):
    lines = "question,gold,hypothesis,verdict", "Who?,Ann,Bo,no"
    file = table(tmp_path / "a.csv", lines, name, cell)
    assert bench.grade(file, tmp_path / "out").results.overall.judges["file"].accuracy == 0


def test_gate_reads_a_column_for_each_pass_of_one_judge(tmp_path):
    file = table(tmp_path / "a.csv", ["question_id", "a"], "judgment_{}", "yes")
    assert bench.gate(file).results.overall.judges["file"].correct == 1


def test_more_judges_than_can_be_compared_in_pairs_are_refused(tmp_path):
    assert len(bench.gate(table(tmp_path / "a.csv", ANSWERS, "verdict:j{}", "yes", 100)).judges) == 100
    with pytest.raises(BadInputError, match="101 judges, and the limit is 100"):
        bench.gate(table(tmp_path / "a.csv", ANSWERS, "verdict:j{}", "yes", 101))


def test_errata_and_labels(tmp_path):
    bench.grade(table(tmp_path / "a.csv", ANSWERS, "verdict:j{}", "yes", 2), run := tmp_path / "run")
    errata = table(tmp_path / "errata.csv", ["question_id", "b"])
    labels = table(tmp_path / "labels.csv", ["id,label", "a,right"])
    manifest = bench.grade(run, tmp_path / "out", errata=errata, labels=[labels])
    assert ([*manifest.errata.faulty], manifest.results.human.labelled) == (["b"], 1)
    labels.write_text("id,label,labeller\n" + "".join(f"a,right,n{at}\n" for at in range(101)))
    with pytest.raises(BadInputError, match="101 labellers"):
        bench.grade(run, tmp_path / "many", labels=[labels])


def test_a_labelled_set_with_a_column_for_each_person(tmp_path):
    file = table(tmp_path / "a.csv", ["question,gold,answer", "Who?,Ann,It is Ann"], "annotator_{}", "yes")
    assert bench.audit(labels=file, judges=["builtin/facts"]).labels["builtin/facts"].agreement == 100


def test_logs_and_their_questions(tmp_path):
    logs = table(tmp_path / "logs.csv", ["role,content", "user,I am Ann."])
    questions = table(tmp_path / "questions.csv", ["question,answer", "Who am I?,Ann"])
    bench.import_logs(logs, tmp_path / "mine.json", questions=questions)
    assert "Who am I?" in (tmp_path / "mine.json").read_text()
