"""The `builtin/` judges: rules that read an answer with no model."""

from collections.abc import Callable

from crossjudge.judges.item import Item, Ruling
from crossjudge.judges.rules.facts import facts, first_facts
from crossjudge.judges.rules.overlap import overlap
from crossjudge.judges.rules.stance import declines

RULES: dict[str, Callable[[Item], Ruling]] = {"facts": facts, "overlap": overlap}
# Raised whenever a rule could give another verdict, so that no run or comparison mixes the two unnoticed.
VERSIONS = {"facts": "2", "overlap": "1"}
# The earlier versions that each version can still apply, for runs that began under them. They share its code,
# so one that raises the version must list again those that it has left as they were.
_KEPT = {("facts", "2"): {"1": first_facts}}


def versions_of(name: str) -> dict[str, Callable[[Item], Ruling]]:
    """The rule in each version that can be applied."""
    return {**_KEPT.get((name, VERSIONS[name]), {}), VERSIONS[name]: RULES[name]}


__all__ = ["RULES", "VERSIONS", "declines", "versions_of"]
