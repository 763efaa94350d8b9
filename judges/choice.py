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
    rf"|(?:^[\s\"']*|\b{_LABEL})\b([a-z])(?:[).:,](?!\w)|\s+[-\u2013\u2014]|[\s\"']*$|(?=\s+(?:or|and)\s+[a-z]\b)"
    r"|(?<![ai])(?=\s)|(?<=a)(?=\s+(?:is|was|would|seems|fits|because|since|as)\b))"
    r"|\b(?:option|choice|letter) (a)\b"
    r"|(?:\b(?:or|and)|(?<=\b[a-z],))\s+([a-z])(?=[).,](?!\w)|\s*$)",
    re.MULTILINE,
)
_RULED_OUT = re.compile(
    r"(?:\bnot|n't|\bnor|\bneither|\brules? out)(?: be)?\s+"
    rf"(?:(?:{_LABEL})?[(\[][a-z][)\]]|{_LABEL}\b[a-z]\b)"
)
_DENIED = re.compile(r"(?<![\w'])[a-z][)\]]? (?:is(?: not|n't| wrong| incorrect)|does(?: not|n't))\b")
_CONCLUDES = re.compile(r"\b(?:answer|(?:best|correct|right|final) (?:option|choice))(?: is| would be|\s*:)")
_LETTER_FIRST = re.compile(r"\W*([a-z])(?:\W*$|[)\].:]\s+(.*))")


def lettered(at: int, option: str) -> str:
    return f"({LETTERS[at]}) {option}"


def named_option(reply: str, options: Sequence[str]) -> int | None:
    """By its letter or its whole text. A last line that concludes overrules the weighing above it."""
    text, options = _plain(reply), [*map(_plain, options)]
    *_, before, last = "", "", *filter(str.strip, text.splitlines())
    # Two lines of one form are the end of a list.
    if (form := _form(last, options)) and form != _form(before, options):
        text = last
    elif (concludes := _CONCLUDES.search(last)) and _named_in(last[concludes.start() :], options):
        text = last[concludes.start() :]
    return found.pop() if len(found := _named_in(text, options)) == 1 else None


def _form(line: str, options: Sequence[str]) -> str | None:
    """Of a line that holds one option and nothing else."""
    if not (found := _LETTER_FIRST.fullmatch(line)) or (at := LETTERS.index(found[1])) >= len(options):
        return None
    return "letter" if not found[2] else "text" if _words(found[2]) == _words(options[at]) else None


def _named_in(text: str, options: Sequence[str]) -> set[int]:
    words = [_words(option) for option in options]
    # A short option could stand in any sentence, so its text counts only as the whole reply.
    said = _words(re.sub(r"^\W*[a-z][).:](?!\w)", "", text))
    quoted = {at for at, own in enumerate(words) if own == said != "" or (own.count(" ") > 8 and own in said)}
    quoted = {at for at in quoted if not any(words[at] in words[other] for other in quoted - {at})}
    # The letters in an option's own text, as in "Both (a) and (b)", name nothing.
    for option in sorted((each for each in options if " " in each), key=len, reverse=True):
        text = text.replace(option.rstrip("."), " ")
    text = _RULED_OUT.sub("", text)
    letters = {LETTERS.index("".join(groups)) for groups in _NAMED.findall(text)} & {*range(len(options))}
    return set() if len(letters) == 1 and _DENIED.search(text) else letters | quoted


def _plain(text: str) -> str:
    return _MARKUP.sub("", text).casefold().replace("\u2019", "'").strip()


def _words(text: str) -> str:
    """Signs stay, as they tell 5 from -5 and C from C++."""
    return " ".join(filter(None, (word.strip(".,;:!?\"'()\u201c\u201d") for word in text.split())))
