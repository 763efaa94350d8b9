"""Token F1 as the LoCoMo paper defines it."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import Stemmer

from crossjudge.adapters.words import split_words

_PORTER = Stemmer.Stemmer("porter")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_DROPPED = frozenset(("a", "an", "the", "and"))


def token_f1(answer: str, gold_parts: Sequence[str], listed: bool = False) -> float:
    """Each part of a gold that is `listed`, or has several, takes its best among the answer's parts."""
    candidates = [
        _stems(part)
        for part in (re.split("[,\uff0c\u3001]", answer) if listed or len(gold_parts) > 1 else [answer])
    ]
    return fmean(max(_f1(given, gold) for given in candidates) for gold in map(_stems, gold_parts))


def _stems(text: str) -> Counter[str]:
    words = split_words(text.lower().translate(_NO_PUNCTUATION), str.split)
    return Counter(_PORTER.stemWords([word for word in words if word not in _DROPPED]))


def _f1(given: Counter[str], gold: Counter[str]) -> float:
    shared = (given & gold).total()
    return 2 * shared / (given.total() + gold.total()) if shared else 0.0
