"""Multiple choice: the letter that a reply names, which is matched with no judge."""

import re
from collections.abc import Sequence

LETTERS = "abcdefghijklmnopqrstuvwxyz"
# It stands in the judges' place in a run that has nothing else to grade.
MATCHER, MATCHER_VERSION = "builtin/choice", "1"
_MARKUP = re.compile(r"[*_`]|\\(?:boxed|text\w*)|</?\w+>")
_LABEL = r"(?:answer|option|choice|letter)s?(?: is| would be|\s*:)?\s*"
_NAMED = re.compile(
    r"(?<!\w)[(\[{]\s*([a-z])\s*[)\]}]"
    # Without brackets, "a" and "I" are words.
    rf"|(?:^[\s\"']*|\b{_LABEL})([a-z])(?:[).:,]|\s+[-\u2013\u2014]|[\s\"']*$|(?=\s+(?:or|and)\s+[a-z]\b)|(?<![ai])\b(?=\s))"
    r"|(?:\b(?:or|and)|(?<=\b[a-z],))\s+([a-z])(?=[).,]|\s*$)",
    re.MULTILINE,
)
_RULED_OUT = re.compile(rf"(?:\bnot|n't|\bnor|\bneither)(?: be)?\s+(?:{_LABEL})?[(\[][a-z][)\]]")
_CONCLUDES = re.compile(r"^\W*[a-z]\W*$|\b(?:final )?answer(?: is| would be|\s*:)")


def lettered(at: int, option: str) -> str:
    return f"({LETTERS[at]}) {option}"


def named_option(reply: str, options: Sequence[str]) -> int | None:
    """By its letter or its whole text. A last line that concludes overrules the weighing above it."""
    text = _MARKUP.sub("", reply).casefold().strip()
    last = text.rpartition("\n")[2]
    if (concludes := _CONCLUDES.search(last)) and (found := _named_in(last[concludes.start() :], options)):
        return found.pop() if len(found) == 1 else None
    return found.pop() if len(found := _named_in(text, options)) == 1 else None


def _named_in(text: str, options: Sequence[str]) -> set[int]:
    text = _RULED_OUT.sub("", text)
    words = [_words(option) for option in options]
    letters = {LETTERS.index("".join(groups)) for groups in _NAMED.findall(text)} & {*range(len(options))}
    # A short option could stand in any sentence, so its text counts only as the whole reply.
    said = _words(re.sub(r"^\W*[a-z][).:]", "", text))
    quoted = {at for at, own in enumerate(words) if own == said or (own.count(" ") > 8 and own in said)}
    return letters | {at for at in quoted if not any(words[at] in words[other] for other in quoted - {at})}


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", _MARKUP.sub("", text).casefold()))
