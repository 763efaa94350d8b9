import pytest

from crossjudge.judges.gradings import filled
from crossjudge.judges.item import Item
from crossjudge.judges.reply_forms import read_reply

ITEM = Item("Q?", "GOLD", "said {question} {}")


@pytest.mark.parametrize(
    "prompt",
    [
        "{question}|{gold_answer}|{generated_answer}",
        "{}|{}|{}",
        "{0}|{1}|{2}",
        "{question}|{answer}|{response}",
        "{question}|{ground_truth}|{answer}",
        "{{ question }}|{{gold}}|{{ prediction }}",
        "${question}|${ gold }|${response}",
    ],
)
def test_the_usual_placeholders_are_filled_once(prompt):
    assert filled(prompt, ITEM) == "Q?|GOLD|said {question} {}"


@pytest.mark.parametrize("example", ['{"a": {"label": "X"}}', '{{"a": {{"label": "X"}}}}'])
def test_a_json_example_stands_whether_or_not_its_braces_were_doubled(example):
    assert filled("{gold}{response} " + example, Item("", "", "")) == ' {"a": {"label": "X"}}'


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{} {}", "needs three"),
        ("{question} {answer}", "`{answer}` is not a known name"),
        ("{gold} {response} {category}", "`{category}`"),
        ("{row.question} {gold} {response}", "`{row.question}`"),
        ("{{ row['question'] }} {gold} {response}", "is not a known name"),
        ("{% if gold %}{{ gold }}{% endif %} {{ response }}", "a template's code"),
        ("{question} {gold}", "no placeholder for the answer"),
        ("Is it right?", "no placeholder for the gold"),
    ],
)
def test_a_placeholder_that_is_unknown_or_missing_is_refused(prompt, cause):
    with pytest.raises(ValueError, match=cause):
        filled(prompt, ITEM)


DIGITS, SCALE = "Give 1 if it is right and 0 if not.", "Rate it from 0 to 5, where 1 is poor."
LETTERS = "Choose one.\nA: CORRECT\nB: INCORRECT\nC: NOT_ATTEMPTED"


@pytest.mark.parametrize(
    ("reply", "prompt", "verdict"),
    [
        ('{"label": "CORRECT"}', "", "correct"),
        ('It is not correct at all.\n```json\n{"reasoning": "yes", "label": "WRONG"}\n```', "", "incorrect"),
        ('{"isCorrect": false}', "", "incorrect"),
        ('{"result": {"correct": true}}', "", "correct"),
        ('{"label": "CORRECT", "is_correct": false}', "", None),
        ('{"label": "PARTIALLY_CORRECT"}', "", None),
        ('{"score": 1.0}', DIGITS, "correct"),
        ('{"score": 0.5}', DIGITS, None),
        ('{"score": 1}', SCALE, None),
        ("Score: 0", DIGITS, "incorrect"),
        ("-1", DIGITS, None),
        ("1", "", None),
        ("A", LETTERS, "correct"),
        ("C", LETTERS, "incorrect"),
        ("A", "", None),
        ("Both name the lake.\n<grade>PASS</grade>", "", "correct"),
        ("It names another lake, so the label is WRONG.", "", "incorrect"),
        ("It is INCORRECT", "", "incorrect"),
        ("This is not CORRECT", "", None),
        ("This cannot be called CORRECT.", "", None),
        ("It is partially CORRECT", "", None),
        ("Is it WRONG or CORRECT", "", None),
        ("It is far from CORRECT", "", None),
        ("It does not name the lake so it is WRONG", "", "incorrect"),
        ("1", "Give 0, 1 or 2.", None),
        ("1", "Marks:\n0: wrong\n1: partly right\n2: right", None),
        ("1", "Marks:\n- 2: right\n- 1: partly right\n- 0: wrong", None),
        ("1", "{0} {1} {2} Rate it: 1 is the worst, 5 the best.", None),
        ("1", "1. Read it.\n2. Mark it on a binary scale.\n0: wrong\n1: right", "correct"),
        ("1", "Give 0 if it is correct, and 1 if it is wrong.", "incorrect"),
        ("1", "Wrong: 0, correct: 1, wrong again: 0", "correct"),
        ("Other lake.\nGRADE: I", 'Write "C" for correct answers and "I" for incorrect ones.', "incorrect"),
        ('{"label": "CORRECT", "score": 0.9}', "", "correct"),
        ('{"judgment": "It names the same lake.", "label": "CORRECT"}', "", "correct"),
        ('{"checks": [{"correct": true}], "same_lake": false}', "", None),
        ('{"checks": [{"correct": true}, {"correct": false}], "label": "WRONG"}', "", "incorrect"),
        ('The answer is only {"label": "CORRECT"}, and names no lake.\nWRONG', "", None),
        ("Verdict: CORRECT\nReason: It is longer, but does not differ.", "", "correct"),
        ("reasoning: another lake\ncorrect: no\nconfidence: 90", "", "incorrect"),
        ("<verdict>wrong</verdict>\n<reason>Another lake.</reason>", "", "incorrect"),
        ("Verdict: CORRECT\nOn reflection: it is WRONG", "", None),
        ("Does it contradict the gold?\nNo", "", None),
        ("The answer says:\nyes", "", None),
        ("<think>CORRECT</think>Hard to say.", "", None),
    ],
)
def test_a_reply_is_read_in_its_prompts_own_form_or_not_at_all(reply, prompt, verdict):
    assert read_reply(reply, prompt) == verdict
