"""Multiple choice as models answer it."""

import random

import pytest

from crossjudge.judges.choice import lettered, named_option

OPTIONS = [
    "Try a pottery class.",
    "Take the kayak out on the lake.",
    "Join a chess club.",
    "Since you do not like crowds, a quiet jazz night at home could be just the thing.",
]
LISTED = "\n".join(map(lettered, range(4), OPTIONS))
CHOOSING = [
    "The answer is ({x}).",
    "Answer: {X}.",
    "**Final answer:** ({X}).",
    "I would choose ({x}).",
    "I'd go with option {X}.",
    "Option ({x}) is the best fit.",
    "({x}) is correct, because she does not like the rain.",
    "<final_answer>({x})</final_answer>",
    "$\\boxed{{{X}}}$",
    "The most appropriate response is ({x}), as nothing else fits.",
]
DISMISSING = [
    "Option ({x}) is incorrect.",
    "Option {X} doesn't match what she said.",
    "We can rule out ({x}).",
    "({x}) can be eliminated.",
    "It is not ({x}).",
    "({x}) contradicts her earlier remark.",
    "The answer is not ({x}).",
    "I would not choose ({x}).",
    "({x}) is not the best choice.",
    "A wrong answer is ({x}).",
    "I don't think it's ({x}).",
    "({x}) is tempting, but it is wrong.",
    "({x}), which mentions a hobby, is incorrect.",
    "Option ({x}) mentions a hobby, which she never did.",
    "({x}) seems correct but is outdated.",
    "({x}) misremembers her hobby.",
    "We can rule ({x}) out.",
    "I do not believe that the correct answer is ({x}).",
    "It can't possibly be ({x}).",
    "One might think the answer is ({x}).",
    "The second best option is ({x}).",
    "The least appropriate answer is ({x}).",
    "If she liked that, the answer would be ({x}).",
]


def about(template, at):
    return template.format(x="abcd"[at], X="ABCD"[at])


def test_a_clear_choice_counts_whatever_is_ruled_out_or_listed_around_it():
    draw = random.Random(0)
    for _ in range(500):
        chosen, *others = draw.sample(range(4), draw.randint(1, 4))
        parts = [about(draw.choice(CHOOSING), chosen), *(about(draw.choice(DISMISSING), at) for at in others)]
        draw.shuffle(parts)
        reply = draw.choice(["", f"{LISTED}\n\n"]) + draw.choice([" ", "\n", "\n\n"]).join(parts)
        assert named_option(reply, OPTIONS) == chosen, reply


@pytest.mark.parametrize("template", DISMISSING)
def test_an_option_that_is_ruled_out_is_never_the_choice(template):
    for at in range(4):
        assert named_option(about(template, at), OPTIONS) is None
        assert named_option(f"{LISTED}\n{about(template, at)}", OPTIONS) is None


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("(a) pottery\n(b) kayak\n(c) chess\n(d) jazz\n\nSunday is for games, so **(C)**", 2),
        ("<final_answer>(a)</final_answer>\n\nOption (b) is for Saturdays.", 0),
        ('{"reasoning": "Option (a) is for Mondays.", "choice": "d"}', 3),
        ('```json\n{"finalAnswer": "(B) Take the kayak out on the lake.", "why": "not (c)"}\n```', 1),
        ('{"answer": "Join a chess club."}', 2),
        ("{'answer': 'b'}", 1),
        ('{"reasoning": "Option (a) is for Mondays."}', None),
        ('{"reasoning": "Option (a) is for Mondays, and so', None),
        ('{"answer": ["a", "b"]}', None),
        ('{"answer": 2}', None),
        ('[{"option": "a", "fits": false}, {"option": "b", "fits": true}]', None),
        ("(b)\n\nOption (a) is for Mondays, and (c) mentions chess.", 1),
        ("B. Options A and C are about other days.", 1),
        ("(b) Take the kayak out on the lake.\n\n(a) is for Mondays.", 1),
        (f"(d) {OPTIONS[3]} That suits her.", 3),
        (f"She would like this: {OPTIONS[3]}", 3),
        (f"{LISTED}\n\n(c) Join a chess club.", 2),
        (LISTED, None),
        ("It must be B.", 1),
        ("(b) is what she can't live without.", 1),
        ("(b) is not what she wants.", None),
        ("(b) rather than (a).", 1),
        ("Not (a) but (b).", 1),
        ("The answer is (a). Wait, she gave up pottery. The answer is (c).", 2),
        ("The answer is (a). On reflection, (a) is wrong.", None),
        ("(a), (b) and (d) are all wrong.", None),
        ("(a), (b) and (d) are all wrong, which leaves (c).", 2),
        ("The answer is (a) or maybe (b).", None),
        ("(a) is for Mondays. (b) is for Saturdays.", None),
        ("(a): No, she gave that up.\n(b): Yes, she loves the lake.\n(c): Not mentioned.", 1),
        ("(a) is correct. (b) is correct too.", None),
        ("(a) ❌\n(b) ❌\n(c) ✅\n(d) ❌", 2),
        ("(a). Incorrect.", None),
        ("(a)? No. (b)? No. (c)? Yes.", 2),
        ("(a) Try a pottery class.\nThis is wrong.\n\n(c) Join a chess club.\nThis is correct.", 2),
        ("**(a)**\nShe gave it up.\n**(b)**\nThat was a friend.", None),
        ("Answer: (c)\nEliminated:\n(a)\n(b)", 2),
        ("The answer is (c). I ruled out:\n- (a)", 2),
        ("Ruled out:\n- (a)", None),
        ("The others are wrong:\n\n(c)", 2),
        ("The answer is (a). Wait, no, that is wrong. It is (c).", 2),
        ("The answer is (c). No, she does not paddle.", 2),
        ("While (a) seems right at first, the history supports (c).", 2),
        ("(c) reflects not paddling any more, whereas (b) assumes a kayak.", 2),
        ("(c) is the best answer, but not perfect.", 2),
        ("If the history is right, the answer is (c).", 2),
        ("Option (c) mentions chess, which she plays.", 2),
        ("First, consider (a). She never made pots, so", None),
        ('{"ruled_out": [{"option": "a"}]}', None),
        ('{"option": "a", "correct": false}', None),
        ('{"eliminated": {"option": "a"}, "result": {"answer": "c"}}', 2),
        ('{"analysis": [{"option": "a"}, {"option": "c"}], "final_answer": "c"}', 2),
    ],
)
def test_replies_as_models_write_them(reply, named):
    assert named_option(reply, OPTIONS) == named
