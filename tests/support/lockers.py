"""Runs of 70 questions about lockers, among which is one of every sort that a page has to show."""

import json
import re

import pytest

from crossjudge import bench
from support.command import MODELS
from support.datasets import own_histories, system_file, write_json
from support.server import ScriptedServer

MARKUP = "</script><img src=x onerror=alert(1)><script>alert(2)</script><!-- **b** {{ 7*7 }}"
LONG_REPLY = "I weighed the answer against the reference, step by step. " * 50 + "x" * 300
# In every question, gold, turn, answer, criterion and reply.
TEXT = ("What opens locker", "code-", "soup for supper", "spare key", "I weighed")
_MEMORY = """
class Memory:
    turns = ()

    def add(self, session):
        self.turns += session.turns

    def search(self, query):
        number = int(query.text.partition("locker ")[2][:3]) - 100
        evidence, filler = (Hit(turn.text, (turn.id,)) for turn in self.turns[:2])
        if number == 0:
            raise RuntimeError("It broke.")
        if number == 9:
            return [Hit("A note with no source.")]
        if number in (6, 7, 8):
            return [Hit("Some soup for supper. " * 90, filler.sources), evidence]
        return [filler] if number < 6 else [filler, evidence]
"""


def _script(seen):
    """The judges split on 10 to 12, one cannot be read on 13, and `generous` accepts everything."""
    if criterion := re.search(r"^Criterion: (.*)", seen.prompt, re.MULTILINE):
        return "met" if "code" in criterion[1] else "partly met"
    if "Be lenient" in seen.prompt:
        return "yes"
    if seen.stage == "read":
        return f"{MARKUP} {' '.join(re.findall(r'code-[0-9]+', seen.context))}"
    if seen.stage == "judge":
        number = int(re.search(r"locker (\d+)", seen.prompt)[1]) - 100
        if seen.model == "judge-b" and number in (10, 11, 12, 13):
            return "Perhaps." if number == 13 else "no"
        return f"<b>Because.</b> {LONG_REPLY}\n{'yes' if number > 9 else 'no'}"


def locker_runs(folder):
    """`mine` and `bm25 #2` share a table. `search` is `mine` with no reader, and `labelled` with labels."""
    items = json.loads(own_histories(folder, 70, ["<i>first</i>"] * 20 + ["second & last"] * 50).read_text())
    asked = [item["questions"][0] for item in items]
    asked[1]["question"] += MARKUP
    asked[5] |= {"category": "aside", "aside": True}
    asked[14] |= {"criteria": ["It gives the code.", "It names the spare key."]}
    asked[15] |= {"rubric": "abstention", "evidence": []}
    asked[16] |= {"evidence": ["t3", "t0"]}
    dataset, runs = write_json(folder / "lockers.json", items), folder / "runs"
    mine = {"system": system_file(folder, _MEMORY), "context_tokens": 200}
    with ScriptedServer(_script) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("CROSSJUDGE_CACHE_DIR", str(folder / "cache"))
        environment.setenv("OPENAI_API_KEY", "none")
        model = {"endpoint": server.url, "input_price": 1, "output_price": 2}
        judged = {"models": dict.fromkeys([MODELS["reader"], *MODELS["judges"]], model), "no_audit": True}
        bench.run(dataset, runs / "mine", **mine, **judged, **MODELS, gradings=["generous"])
        server.script = lambda seen: (
            ("no" if re.search(r"locker 1(2[0-2]|69)", seen.prompt) else "yes")
            if seen.stage == "judge" and "Criterion" not in seen.prompt
            else _script(seen)
        )
        bench.run(
            dataset, runs / "bm25 #2", system="bm25", context_tokens=200, no_cache=True, **judged, **MODELS
        )
        bench.retrieve(dataset, runs / "search", **mine)
        bench.label(runs / "mine", sample=5, ask=lambda *_: "right")
        bench.grade(runs / "mine", folder / "labelled", labels=runs / "mine/labels")
    return folder
