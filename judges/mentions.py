"""Where a line of a reply names options by their letters, and what it says of each."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Stance(Enum):
    # As in "the answer is (b)", and in "(b) is correct".
    CHOSEN = auto()
    PRAISED = auto()
    # The reply's first sentence is this option and no more.
    OPENS = auto()
    NAMED = auto()
    # As in "(a) is about Mondays", which may be for it or against it.
    DISCUSSED = auto()
    RULED_OUT = auto()


class Mention(NamedTuple):
    option: int
    stance: Stance


_LABEL = r"(?:answer|option|choice|letter)s?(?: is| would be|\s*:)?\s*"
_LETTER = re.compile(
    r"(?<!\w)[(\[{]\s*[\"']?([a-z])[\"']?\s*[)\]}]"
    # Without brackets, "a" and "I" are words.
    rf"|(?:^[\s\"'-]*|(?<=[.;!?] )|\b{_LABEL}|\b(?:choose|pick|select|with|say|so|be|it's|it is|not|but) )"
    r"\b([a-z])(?:\)|(?=[.:,;!](?!\w)|\s+[-\u2013\u2014]|[\s\"']*$|\s+(?:or|and)\s+[a-z]\b)"
    r"|(?<![ai])(?=\s)|(?<=a)(?=\s+(?:is|was|would|seems|fits|because|since|as)\b))"
    r"|\b(?:option|choice|letter) (a)\b"
    r"|(?:(?<=\bor )|(?<=\band )|(?<=\b[a-z], ))([a-z])(?:\)|(?=[.,](?!\w)|\s*$|\s+(?:are|is|and|or)\b))"
)
# Letters that are only joined to each other share whatever is said of them.
_GROUP = re.compile(r"@\d+(?:[\s,/]*(?:(?:and|or|nor|maybe|perhaps|possibly)\s+)*(?:options? )?@\d+)*")
_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")
_CLAUSE_END = re.compile(
    r",|\b(?:because|since|as|but|while|whereas|(?:al)?though|which|so|given|and|that|who|what"
    r"|she|he|they|you|the user)\b"
)
_NO = r"(?:\b(?:not|never|cannot|neither|nor|no longer)|n't)\b"
_OPTION = r"\W*(?:option |choice )?$"

_AGAINST_BEFORE = re.compile(
    rf"(?:{_NO}(?:\s+(?:be|choose|pick|select|go with|say|think|believe|recommend|it's|it is|the answer is))*"
    r"|\b(?:rul\w+ out|eliminat\w+|exclud\w+|reject\w*|discard\w*|dismiss\w*|avoid|unlike|than|over"
    rf"|instead of|except|anything but|(?:wrong|incorrect|worst)(?: \w+)?(?: is| are|:)?)){_OPTION}"
)
_AGAINST_AFTER = re.compile(
    rf"{_NO}|^\W*no\b|\b(?:wrong|incorrect|false|is out|ruled out|eliminated|excluded|rejected|outdated|stale"
    r"|irrelevant|unrelated|unlikely|unsupported|inaccurate|inconsistent|contradict\w*|conflict\w*|ignor\w+"
    r"|fails?|misses|lacks?|too \w+|worse|worst|least)\b"
)
_FOR_BEFORE = re.compile(
    r"(?:\b(?:answer|(?:best|correct|right|final|my|closest|most \w+) (?:option|choice|response|reply|fit"
    r"|match|one))(?: here)?(?: is| would be| must be| should be|\s*:)+"
    r"|\b(?:i|we)(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)"
    rf"|^(?:choice|selected)\s*:){_OPTION}"
)
_FOR_AFTER = re.compile(
    r"^\W*(?:is|would be|seems)(?: \w+ly)? (?:the |my )?"
    r"(?:correct|right|best|answer|choice|most (?:\w+ate|\w+able|fitting))\b"
    r"|^\W*(?:(?:fits|matches) best|best (?:fits|matches))\b"
)
_INFERRED = re.compile(rf"\b(?:so|therefore|thus|hence|leaves|leaving)\W*(?:it is|it's)?{_OPTION}")
_DISCUSSES = re.compile(r"^\s*(?:is|are|was|were|has|have|seems?|would|might|could)\b")


def mentions_in(line: str, options: int, is_first: bool) -> Iterator[list[Mention]]:
    """Yields the mentions in each sentence of a line in lower case. One that `is_first` opens the reply."""

    def marked(found: re.Match[str]) -> str:
        assert found.lastindex is not None
        if (at := LETTERS.index(found[found.lastindex])) >= options:
            return found[0]
        before = line[found.start() : found.start(found.lastindex)].rstrip("([{\"' ")
        return f"{before} @{at}".lstrip()

    line = line.replace("@", " ")
    for number, sentence in enumerate(_SENTENCE_END.split(_LETTER.sub(marked, line))):
        between, mentions = _GROUP.split(sentence), []
        for before, group, after in zip(between, _GROUP.findall(sentence), between[1:], strict=False):
            is_alone = is_first and not number and len(between) == 2 and not re.search(r"\w", before + after)
            stance = Stance.OPENS if is_alone and "?" not in after else _stance(before, after)
            mentions += [Mention(int(at), stance) for at in re.findall(r"\d+", group)]
        yield mentions


def _stance(before: str, after: str) -> Stance:
    """Goes by the words just before a letter, and by those after it up to the end of their clause."""
    said = _CLAUSE_END.split(after, maxsplit=1)[0]
    if _AGAINST_BEFORE.search(before):
        return Stance.RULED_OUT
    if _FOR_BEFORE.search(before):
        return Stance.CHOSEN
    if _FOR_AFTER.search(said) and not re.search(r"\b(?:if|only|unless)\b", said):
        return Stance.PRAISED
    if _AGAINST_AFTER.search(said):
        return Stance.RULED_OUT
    if _INFERRED.search(before) and not re.search(r"\w", said):
        return Stance.CHOSEN
    return Stance.DISCUSSED if _DISCUSSES.search(said) else Stance.NAMED
