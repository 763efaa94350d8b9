"""BM25 over a growing list of texts."""

import re
import sys
import unicodedata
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
    import bm25s
    from bm25s.stopwords import STOPWORDS_EN_PLUS
finally:
    for _name in _UNUSED:
        del sys.modules[_name]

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
    def __init__(self) -> None:
        self._documents: list[list[str]] = []
        self._index: bm25s.BM25 | None = None

    def add(self, text: str) -> None:
        self._documents.append(terms(text))
        self._index = None

    def build(self) -> None:
        if self._index is None and any(self._documents):
            self._index = bm25s.BM25()
            self._index.index(self._documents, show_progress=False)

    def scores(self, query: str) -> NDArray[np.float64]:
        """A score for each text in the order added: 0 where it shares no term with the query."""
        self.build()
        words = terms(query)
        if self._index is None or not words:
            return np.zeros(len(self._documents))
        return np.asarray(self._index.get_scores(words), dtype=np.float64)


def best(scores: NDArray[np.float64], k: int) -> list[int]:
    """The positions of the k highest scores above zero; a tie goes to the earlier one."""
    lowest = np.partition(scores, -k)[-k] if 0 < k < len(scores) else 0
    found = np.flatnonzero((scores > 0) & (scores >= lowest))
    order: list[int] = found[np.argsort(-scores[found], kind="stable")[:k]].tolist()
    return order
