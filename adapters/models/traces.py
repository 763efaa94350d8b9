"""Telling a model's reasoning, which some servers leave in its reply, from what it then says."""

import re

_TAGS = "think|thinking|thought|reasoning"
_OPENS = re.compile(rf"\s*(<({_TAGS})>|\[THINK\]|<\|channel\|>analysis)", re.IGNORECASE)
# A chat template may open the trace itself, so that the reply holds only its end.
_CLOSES = re.compile(rf"</({_TAGS})>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)


def without_trace(text: str) -> str:
    """Empty where the text is all reasoning, or was cut off inside it."""
    ends = [found.end() for found in _CLOSES.finditer(text)]
    said = text[ends[-1] :].lstrip() if ends else text
    return "" if _OPENS.match(said) else said
