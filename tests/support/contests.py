"""Systems of known skill for a head-to-head, and the looks of a contest on given marks."""

from dataclasses import replace

from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.looks import take_looks
from crossjudge.bench.spec.contest import plan_looks
from crossjudge.manifests.schemas.records import Listing
from crossjudge.manifests.schemas.spec import Contest
from support.datasets import system_file
from support.entrants import entrant

# It finds the code of each locker whose number ends in a digit below its skill.
_SKILLED = """
import re
class Memory:
    metered = True
    def __init__(self, skill: int = 10):
        self.hits, self.skill = [], skill
    def add(self, session):
        self.hits += [Hit(turn.text, (turn.id,)) for turn in session.turns]
    def search(self, query):
        number = int(re.search(r"\\d+", query.text)[0])
        return self.hits[:1] if number % 10 < self.skill else self.hits[1:2]
"""


def skilled_systems(folder, **skills):
    """Returns the options that run one system of each skill, from 0 to 10, on `own_histories`."""
    target = system_file(folder, _SKILLED)
    named = {name: {"system": target, "options": {"skill": skill}} for name, skill in skills.items()}
    return {"system": [*skills], "systems": named}


class InMemory(Entrant):
    """A run with no folder, whose two judges always agree."""

    def on(self, histories, is_unfinished=False):
        return replace(
            self, outcomes={name: each for name, each in self.outcomes.items() if each.history in histories}
        )


class Replay:
    """Takes the product's looks at `marks`, which are 1 or 0 for each question, by system."""

    def __init__(self, categories):
        self.listings = {
            f"q{at}": Listing(id=f"q{at}", history=f"h{at}", category=name)
            for at, name in enumerate(categories)
        }
        self._plain = [entrant("run", mark * len(categories)) for mark in "-+"]

    def course(self, marks, seed):
        looks, runs = plan_looks(self.listings, seed), []
        for name, own in marks.items():
            contest = Contest(system=name, systems=tuple(sorted(marks)), looks=looks)
            outcomes = {
                key: self._plain[mark].outcomes[key] for key, mark in zip(self.listings, own, strict=True)
            }
            manifest = self._plain[1].manifest.model_copy(update={"contest": contest})
            runs.append(InMemory(name, manifest, outcomes, self._plain[1].prompts))
        return take_looks(runs, contest)
