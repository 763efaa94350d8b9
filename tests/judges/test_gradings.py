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
        ("{question} {answer}", "`{answer}` could not be told"),
        ("{gold} {response} {category}", "`{category}`"),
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
        ("<think>CORRECT</think>Hard to say.", "", None),
    ],
)
def test_a_reply_is_read_in_its_prompts_own_form_or_not_at_all(reply, prompt, verdict):
    assert read_reply(reply, prompt) == verdict
