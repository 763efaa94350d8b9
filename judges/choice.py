"""Multiple choice: the option that a reply chooses, which is matched with no judge."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from crossjudge.judges.mentions import LETTERS, Mention, Stance, mentions_in

__all__ = ["LETTERS", "MATCHER", "MATCHER_VERSION", "lettered", "named_option"]

# It stands in the judges' place in a run that has nothing else to grade.
MATCHER, MATCHER_VERSION = "builtin/choice", "2"
_FIELD = (
    r"(?:(?:final|best|correct|selected|chosen)[_ ]?)?(?:answer|choice|option|letter)"
    r"(?:[_ ]?(?:letter|option|choice))?|selected"
)
# The places that a reply sets apart for its answer: a field of JSON, a tag, or a box.
_SET_APART = re.compile(
    rf"""["'](?:{_FIELD})["']\s*:\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\[[^\]]*\]))"""
    rf"|<(?:{_FIELD})>(.*?)(?:</\w+>|$)"
    r"|\\boxed(\{[^}]*\})",
    re.DOTALL,
)
_IS_JSON = re.compile(r"""(?:```\w*\s*)?\{\s*["'][^"']+["']\s*:""")
_MARKUP = re.compile(r"[*_`]|\\(?:boxed|text\w*)|</?\w+>")
_LETTER_FIRST = re.compile(r"\W*(?:option )?([a-z])(?:\W*$|[)\].:]\s+(.*))")
# An option with fewer words could stand in any sentence, so its text counts only as a whole line.
_LONG_OPTION = 10


def lettered(at: int, option: str) -> str:
    return f"({LETTERS[at]}) {option}"


def named_option(reply: str, options: Sequence[str]) -> int | None:
    """Returns the place of the one option that the reply chooses, by its letter or by its whole text."""
    reply, options = reply.casefold().replace("\u2019", "'").strip(), [*map(_plain, options)]
    if fields := _SET_APART.findall(reply):
        chosen = [_chosen(_plain("".join(field)), options) for field in fields]
        # Of several tags the last stands. Fields that differ may be a list of all the options.
        is_json = _IS_JSON.search(reply)
        return (
            None
            if is_json and len({*chosen} - {None}) > 1
            else next((at for at in chosen[::-1] if at is not None), None)
        )
    # The other fields of JSON hold reasons, in which an option may be named only to be dismissed.
    return None if _IS_JSON.match(reply) else _chosen(_plain(reply), options)


def _chosen(text: str, options: Sequence[str]) -> int | None:
    """Goes by the last conclusion, or else by the option that the reply opens with or alone puts forward."""
    statements = [*_statements(text, options)]
    for stance in (Stance.CHOSEN, Stance.PRAISED):
        places = [
            at for at, statement in enumerate(statements) if any(each.stance is stance for each in statement)
        ]
        if places:
            # To announce a second option is to change one's mind. To call two right is to choose neither.
            since = [
                each
                for statement in statements[places[-1 if stance is Stance.CHOSEN else 0] :]
                for each in statement
            ]
            return _only(_with(stance, since) - _with(Stance.RULED_OUT, since))
    every = [each for statement in statements for each in statement]
    mentioned = {each.option for each in every}
    left = mentioned - _with(Stance.RULED_OUT, every)
    put_forward = (left & _with(Stance.OPENS, every)) or (left & _with(Stance.NAMED, every))
    return _only(put_forward or (left if len(mentioned) == 1 else set()))


def _with(stance: Stance, mentions: Sequence[Mention]) -> set[int]:
    return {each.option for each in mentions if each.stance is stance}


def _statements(text: str, options: Sequence[str]) -> Iterator[list[Mention]]:
    """Yields the mentions in each sentence. Lines that only list the options say nothing."""
    lines = [line for line in text.splitlines() if line.strip()]
    for form, group in groupby(enumerate(lines), key=lambda each: _form(each[1], options)):
        numbered = [*group]
        if form:
            alone = [(at, _option_of(line)) for at, line in numbered]
            for at, option in _outside_a_list(alone):
                is_last = at == len(lines) - 1
                yield [Mention(option, Stance.CHOSEN if is_last else Stance.NAMED if at else Stance.OPENS)]
            continue
        for at, line in numbered:
            yield from mentions_in(_with_letters_for_texts(line, options), len(options), is_first=not at)


def _outside_a_list(lines: Sequence[tuple[int, int]]) -> Sequence[tuple[int, int]]:
    """Takes lines of one form, each with its option. A last that repeats an option is no part of a list."""
    options = [option for _, option in lines]
    if len({*options}) == 1:
        return lines
    return lines[-1:] if options[-1] in options[:-1] else ()


def _form(line: str, options: Sequence[str]) -> str | None:
    """Tells how a line gives one option and nothing else: by its letter, or with its text too."""
    # An option such as "C#" is its own text before it is a letter.
    if len(_words(line)) > 1 and _words(line) in map(_words, options):
        return None
    if not (found := _LETTER_FIRST.fullmatch(line)) or (at := LETTERS.index(found[1])) >= len(options):
        return None
    return "letter" if not found[2] else "text" if _words(found[2]) == _words(options[at]) else None


def _option_of(line: str) -> int:
    found = _LETTER_FIRST.fullmatch(line)
    assert found is not None
    return LETTERS.index(found[1])


def _with_letters_for_texts(line: str, options: Sequence[str]) -> str:
    """Puts an option's letter where its text is quoted, as the words and letters within it name nothing."""
    found = _LETTER_FIRST.fullmatch(line)
    for at, option in sorted(enumerate(options), key=lambda each: -len(each[1])):
        letter, words = f"({LETTERS[at]})", _words(option)
        if not words:
            continue
        if words == _words(line):
            return letter
        if found and found[2] and words == _words(found[2]):
            return f"({found[1]}) or {letter}"
        quoted = r"[\"'\u201c]?" + r"\W+".join(map(re.escape, words.split())) + r"(?!\w)[\"'\u201d)]?"
        line = re.sub(rf"(?<!\w)[(\[]?{LETTERS[at]}[)\].:]+\W+{quoted}", letter, line)
        if len(words.split()) >= _LONG_OPTION:
            line = re.sub(quoted, letter, line)
    return line


def _only(options: set[int]) -> int | None:
    return next(iter(options)) if len(options) == 1 else None


def _plain(text: str) -> str:
    return _MARKUP.sub("", text).casefold().replace("\u2019", "'").strip()


def _words(text: str) -> str:
    """Signs stay, as they tell 5 from -5 and C from C++."""
    return " ".join(filter(None, (word.strip(".,;:!?\"'()\u201c\u201d") for word in text.split())))
