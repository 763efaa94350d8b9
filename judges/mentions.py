"""Where a line of a reply names options by their letters, and what it says of each."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

LETTERS = "abcdefghijklmnopqrstuvwxyz"
# In a mention, it stands for the option that was last spoken of.
THE_LAST = -1
# In characters: how far before a letter its words are looked for.
_NEAR = 200


class Stance(Enum):
    # As in "the answer is (b)", and in "(b) is correct".
    CHOSEN = auto()
    PRAISED = auto()
    # The reply's first sentence is this option and no more.
    OPENS = auto()
    # As in "it is (b)", and in "(b) fits".
    NAMED = auto()
    # As in "(a) is about Mondays", which may be for it or against it.
    DISCUSSED = auto()
    # As in "one might think it is (a)", which never chooses it.
    SUPPOSED = auto()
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
    r"|\b(?:rul\w+(?: out)?|eliminat\w+|exclud\w+|reject\w*|discard\w*|dismiss\w*|avoid|skip|unlike|than|over"
    rf"|instead of|except|anything but|(?:wrong|incorrect|worst)(?: \w+)?(?: is| are|:)?)){_OPTION}"
)
_FAULT = (
    r"\b(?:wrong(?:ly)?|incorrect(?:ly)?|false(?:ly)?|is out|ruled out|eliminated|excluded|rejected|outdated"
    r"|stale|irrelevant|unrelated|unlikely|unsupported|inaccurate|inconsistent|contradict\w*|conflict\w*"
    r"|ignor\w+|fails?|misses|lacks?|too \w+|worse|worst|least|nothing|poor(?:ly)?|inappropriate|unsuitable"
    r"|distractor|mis(?:remember|state|read|lead|take|represent)\w*|not (?:supported|mentioned))\b"
)
_AGAINST_AFTER = re.compile(rf"{_NO}|^\W*no\b|{_FAULT}")
# What a reply supposes, only looks at or puts second is not its conclusion.
_SUPPOSED = re.compile(
    r"\b(?:if|unless)\b(?! (?:i|we|forced)\b)(?!.*\b(?:but|so)\b).*(?:\bwould|'d)\b"
    r"|\b(?:(?:i|we) thought|at first|initially|tempt\w+|runner-up|(?:second|next)[ -](?:best|closest)"
    r"|(?:one|you|some|many|others)(?: people)? (?:might|may|could|would) (?:think|say|argue|assume|guess))\b"
    r"(?:(?!\b(?:but|so)\b)[^,]){0,40}$"
    rf"|\b(?:while|(?:al)?though|look(?:ing)? at|consider(?:ing)?|check(?:ing)?){_OPTION}"
)
_CLAUSE_START = re.compile(r"[,(\u2013\u2014]| - |:(?=.*\w)|\b(?:but|so|and|therefore|thus|hence|which)\b")
_DOUBTED = re.compile(
    rf"{_NO}\W+(?:\w+\W+){{0,2}}(?:be|think|believe|sure|say|mean|supports?)\b"
    r"|\b(?:unlikely|doubt|least (?:likely|\w+ate|\w+able)|(?:wrong|incorrect|false) \w+ (?:in|of))\b"
)
# What follows the first clause may take it back, as in "(a) is tempting, but it is wrong".
_CONTRAST = re.compile(r"\b(?:but|however|yet)\b|^, which [^,]*,")
_OWN_FAULT = re.compile(rf"(?:(?!\b(?:others?|rest|you|she|he|they|the user)\b).)*?{_FAULT}")
# A sentence or a line that names no option may pass a verdict on the one before it.
_ABOUT_THE_LAST = (
    r"(?:\W|wait|hmm|no,|but|however|actually)*(?:(?:this|that|it)(?: option| one)?(?: is|'s) )?"
)
_NO_TO_THE_LAST = re.compile(
    rf"{_ABOUT_THE_LAST}(?:wrong|incorrect|no(?=\W*$)|ruled out|not (?:correct|right|supported|mentioned))"
    r"(?:\s*(?:[^\w\s]|$)| (?:because|since|as|by)\b)|.*\bnever (?:said|mentioned) (?:this|that)\W*$"
)
_YES_TO_THE_LAST = re.compile(rf"{_ABOUT_THE_LAST}(?:correct|yes)(?:\s*[.!,]|\s*$| (?:because|since|as)\b)")
# A heading that speaks of some options, or of the others, is followed by the one that is left.
_OF_THE_REST = re.compile(r"^\W*(?:by|after|the others?|the rest|all)\b|\([a-z]\)")
_FOR_BEFORE = re.compile(
    r"(?:\b(?:answer|(?:best|correct|right|final|my|closest|most \w+) (?:option|choice|response|reply|fit"
    r"|match|one))(?: here)?(?: is| would be| must be| should be|\s*:)+"
    r"|\b(?:i|we)(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)"
    rf"|^(?:choice|selected)\s*:){_OPTION}"
)
_FOR_AFTER = re.compile(
    r"^\W*(?:is|would be|seems|(?:seems|appears) to be)(?: \w+ly)? (?:the |my )?"
    r"(?:correct|right|best|answer|choice|pick|most (?:\w+ate|\w+able|fitting))\b"
    r"|^\W*(?:(?:fits|matches) best|best (?:fits|matches))\b|^\W*correct\W*$"
)
_FAVOURS = re.compile(
    r"^\s*(?:(?:also|\w+(?<!ct)(?<!se)(?<!ng)ly) )?"
    r"(?:fits|matches|suits|reflects|aligns|acknowledges|recalls|captures|addresses|avoids|works)\b"
    r"(?! (?:nothing|none|neither|no|poorly|badly|less|least|worst|(?:an? )?outdated)\b)"
    r"|^\s*(?:correctly|accurately|best|is what|makes (?:the most )?sense|does(?: not|n't) contradict)\b"
    r"|^\s*(?:is|seems|would be)(?: \w+ly)?(?: the| an?)?(?: most| more)? (?:only|one|better|closest"
    r"|good|great|likely|appropriate|suitable|accurate|relevant|consistent|supported|aligned|it)\b"
)
_INFERRED = re.compile(rf"\b(?:so|therefore|thus|hence|leaves|leaving|actually)\W*(?:it is|it's)?{_OPTION}")
# A verb makes the option the subject of a remark.
_DISCUSSES = re.compile(
    r"^\s*(?:\w+ly )?(?!(?:as|less|this|thus|yes|its|perhaps|thanks|sounds|congratulations)\b)"
    r"(?:are|were|have|seem|would|might|could|can|may|\w+s)\b"
)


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
        yield mentions or _verdict_on_the_last(sentence)


def rules_out_what_follows(line: str) -> bool:
    """Tells whether a line is a heading such as "Ruled out:"."""
    line = _SENTENCE_END.split(line.rstrip())[-1]
    is_a_heading = line.endswith(":") and not _OF_THE_REST.search(line)
    return is_a_heading and bool(_AGAINST_BEFORE.search(re.sub(r" options?:", ":", line[-_NEAR:])))


def has_an_objection(text: str) -> bool:
    return bool(_AGAINST_AFTER.search(text) or _CONTRAST.search(text))


def _verdict_on_the_last(sentence: str) -> list[Mention]:
    if _NO_TO_THE_LAST.match(sentence):
        return [Mention(THE_LAST, Stance.RULED_OUT)]
    return [Mention(THE_LAST, Stance.PRAISED)] if _YES_TO_THE_LAST.match(sentence) else []


def _stance(before: str, after: str) -> Stance:
    """Goes by the words just before a letter, and by those after it up to the end of their clause."""
    said, before = _CLAUSE_END.split(after, maxsplit=1)[0], before[-_NEAR:]
    contrast = _CONTRAST.split(after, maxsplit=1)[1:]
    if _AGAINST_BEFORE.search(before):
        return Stance.RULED_OUT
    if _SUPPOSED.search(before) or _DOUBTED.search(_CLAUSE_START.split(before)[-1]):
        return Stance.SUPPOSED
    if _FOR_BEFORE.search(before):
        return Stance.RULED_OUT if contrast and _NO_TO_THE_LAST.match(contrast[0]) else Stance.CHOSEN
    if contrast and _OWN_FAULT.match(contrast[0]):
        return Stance.SUPPOSED
    if _FOR_AFTER.search(said):
        return Stance.SUPPOSED if re.search(r"\b(?:if|only|unless)\b", said) else Stance.PRAISED
    if _FAVOURS.search(after):
        return Stance.NAMED
    if _AGAINST_AFTER.search(said):
        return Stance.RULED_OUT
    if _INFERRED.search(before) and not re.search(r"\w", said):
        return Stance.CHOSEN
    return Stance.DISCUSSED if _DISCUSSES.search(said) else Stance.NAMED
