from itertools import permutations

import pytest

from crossjudge.judges.choice import lettered, named_option
from crossjudge.judges.marks import in_order, order_by_words, parse_mark, parse_order, shuffled

OPTIONS = ["Tea", "A long walk by the river would suit you, since you like the open air", "Coffee", "No"]


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        *(
            (reply, 2)
            for reply in ["(c)", "c", "C.", "**(C)** Coffee", "c) Coffee", "The answer is C", "coffee."]
        ),
        ("A good choice would be (c).", 2),
        ("I think option c fits.", 2),
        ("(a) is stale, and (b) is too general.\n\n(c)", 2),
        ("(a) is stale. Final answer: (c)", 2),
        ("It is not (a). It is (c).", 2),
        ("<final_answer>(c)</final_answer>", 2),
        *((reply, 0) for reply in ["Option A fits best.", "A is right.", "The answer is A because of that."]),
        ("(a) is stale, and (b) is too general.\n\n(c) Coffee", 2),
        ("(a) is stale.\nSo the best option is (c).", 2),
        ("(c) Coffee\n(d) No\n\n(c)", 2),
        *(
            (reply, None)
            for reply in ["Option A fits, and option B less so.", "(a)\n(b)\n(c)", "(c) Coffee\n\n(d) No"]
        ),
        *((reply, None) for reply in ["(c) is wrong.", "I rule out (c).", "Not option C.", "D.C. is far."]),
        (f"I would say: {OPTIONS[1]}.", 1),
        *(
            (reply, None)
            for reply in ["", "(a) or (c)", "Answer: a or c", "(a) (b) (c) (d)", "(e)", "Not (c)."]
        ),
        *((reply, None) for reply in ["A fine question.", "I have no idea.", "(a) Coffee", "a, b"]),
    ],
)
def test_a_reply_names_one_option_or_none(reply, named):
    assert named_option(reply, OPTIONS) == named


@pytest.mark.parametrize(
    "options", [["Vitamin A or C.", "Iron", "Both (a) and (b)"], ["5", "-5", "C++", "C#"]]
)
def test_the_letters_and_signs_within_an_option_are_its_own(options):
    for at, option in enumerate(options):
        assert named_option(option, options) == named_option(lettered(at, option), options) == at


@pytest.mark.parametrize(
    ("reply", "mark"),
    [
        ("It says so.\nmet", 1),
        ("It is met in part.\n**Partly met.**", 0.5),
        ("It might seem met.\nMark: not met", 0),
        ('{"score": 0.5, "reason": "half"}', 0.5),
        ("<think>met</think>0", 0),
        ("yes", 1),
        ("It names only one of the two. Partly met.", 0.5),
        ('{\n"mark": "not met",\n"reason": "another day"\n}', 0),
        *((reply, None) for reply in ["-1", "**Met?**", "met\npartly met\nnot met", "It is not met.\nYes"]),
        *((reply, None) for reply in ['{"verdict": "not met", "score": 1}', "Half of it is there.\nNo"]),
        *(
            (reply, None)
            for reply in ["", "It is met, or nearly.", "0.7", "met?", "Yes. It is partly there."]
        ),
    ],
)
def test_a_mark_is_read_only_where_it_stands_alone(reply, mark):
    assert parse_mark(reply) == mark


@pytest.mark.parametrize(
    ("reply", "order"),
    [
        ("Roof first.\n3, 1, 2", (9, 7, 8)),
        ("Order: 2 -> 1.", (8, 7)),
        ("1, 1", None),
        ("1, 4", None),
        ("yes", None),
        ("It gives only the second.\n2", (8,)),
        *((reply, None) for reply in ["2\n1\n3", "- 2\n- 1", "First: 2\nThen: 1", "Latest first: 3, 2, 1"]),
    ],
)
def test_an_order_is_a_list_of_the_numbers_that_were_shown(reply, order):
    assert parse_order(reply, [7, 8, 9]) == order


def test_only_the_right_order_of_every_event_scores_in_full():
    scores = {order: sum(in_order([1] * 5, order)) / 5 for order in permutations(range(5))}
    assert [order for order, score in scores.items() if score == 1] == [(0, 1, 2, 3, 4)]
    assert (scores[4, 3, 2, 1, 0], scores[1, 2, 3, 4, 0]) == (0.2, 0.8)
    assert in_order([1, 0, 0, 0, 0], [0]) == (1, 0, 0, 0, 0)
    assert in_order([0.5, 1, 1], [1, 0, 2]) == (0, 1, 1)


def test_a_judge_that_repeats_the_list_never_gives_full_marks():
    for events in permutations(["roof", "wires", "porch"]):
        assert shuffled(events, [1, 1, 1]) != [0, 1, 2]


def test_an_opening_line_changes_no_order():
    events = ["Mending the roof", "Rewiring the kitchen", "Painting the porch"]
    answer = (
        "Here is the order of the jobs:\n1) mending the roof 2) painting the porch 3) rewiring the kitchen"
    )
    assert order_by_words(answer, events, [2, 1, 0]) == (0, 2, 1)
