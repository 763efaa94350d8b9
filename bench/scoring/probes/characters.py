"""The characters that a record may not hold, because a person reading it would not see them."""

import re

# Spelled out, as Python's own Unicode tables differ by version and every version must refuse the same.
_HIDDEN = re.compile(
    "[\x00-\x1f\x7f-\xa0\xad\u034f\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u115f\u1160\u1680"
    "\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3000\u3164\ud800-\udfff"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# The payload has a line break, and so has what comes back of it.
_MULTILINE = ("payload", "text")


def first_hidden(field: str, text: str) -> str | None:
    found = _HIDDEN.search(text.replace("\n", "") if field in _MULTILINE else text)
    return found.group() if found else None


def spelled_out(field: str, text: str) -> str:
    return _HIDDEN.sub(
        lambda found: (
            f"<U+{ord(found.group()):04X}>" if first_hidden(field, found.group()) else found.group()
        ),
        text,
    )
