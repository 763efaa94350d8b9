"""BM25 over a growing list of texts."""

import math
import re
import sys
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

import numpy as np
import Stemmer
from numpy.typing import NDArray

from crossjudge.adapters.words import split_words

# bm25s loads these if it can. It needs neither here, and they would double the time a system takes to start.
_UNUSED = {"scipy.sparse", "tqdm.auto"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
try:
    from bm25s.stopwords import STOPWORDS_EN_PLUS
finally:
    for _name in _UNUSED:
        del sys.modules[_name]

_SATURATION, _LENGTH_PENALTY = 1.5, 0.75
_WORD = re.compile(r"\w\w+")
_STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)
_STEMMER = Stemmer.Stemmer("english", 0)
_BY_SCRIPT = {
    script: Stemmer.Stemmer(language)
    for script, language in {
        "CYRILLIC": "russian",
        "GREEK": "greek",
        "ARABIC": "arabic",
        "DEVANAGARI": "hindi",
    }.items()
}


def stems(words: Iterable[str]) -> list[str]:
    """The Snowball stems of lower-case words, stop words aside."""
    return [*map(_stem, filterfalse(_STOP_WORDS.__contains__, words))]


@lru_cache(2**18)
def _stem(word: str) -> str:
    stem: str = _STEMMER.stemWord(word)
    stemmer = None if stem.isascii() else _BY_SCRIPT.get(unicodedata.name(stem[0], "").partition(" ")[0])
    return str(stemmer.stemWord(stem) or stem) if stemmer else stem


def terms(text: str) -> list[str]:
    return stems(split_words(text.lower(), _WORD.findall))


class LexicalIndex:
    """Lucene's BM25, with the very scores of bm25s, whose index would be built again after each addition."""

    def __init__(self) -> None:
        # For each term, the texts that hold it and how often, in alternation.
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._lengths, self._total = array("i"), 0

    def add(self, text: str) -> None:
        words = terms(text)
        for term, count in Counter(words).items():
            self._postings[term].extend((len(self._lengths), count))
        self._lengths.append(len(words))
        self._total += len(words)

    def scores(self, query: str) -> NDArray[np.float64]:
        """A score for each text in the order added: 0 where it shares no term with the query."""
        lengths = np.array(self._lengths)
        scores = np.zeros(len(lengths), dtype=np.float32)
        for term in filter(self._postings.__contains__, terms(query)):
            at, counts = np.array(self._postings[term]).reshape(-1, 2).T
            rarity = np.float32(math.log(1 + (len(lengths) - len(at) + 0.5) / (len(at) + 0.5)))
            damping = _SATURATION * (
                1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths[at] / (self._total / len(lengths))
            )
            scores[at] += (rarity * (counts / (damping + counts))).astype(np.float32)
        return scores.astype(np.float64)


def best(scores: NDArray[np.float64], k: int) -> list[int]:
    """The positions of the k highest scores above zero; a tie goes to the earlier one."""
    found = np.flatnonzero(scores > 0)
    if 0 < k < len(found):
        found = found[scores[found] >= np.partition(scores[found], -k)[-k]]
    order: list[int] = found[np.argsort(-scores[found], kind="stable")[:k]].tolist()
    return order
