"""Telling a model's reasoning, which some servers leave in its reply, from what it then says."""

import re

_TAGS = "think|thinking|thought|reasoning"
_OPENS = re.compile(rf"\s*(<({_TAGS})>|\[THINK\]|<\|channel\|>analysis)", re.IGNORECASE)
_BLOCK = re.compile(rf"<({_TAGS})>.*?</\1>", re.IGNORECASE | re.DOTALL)
# A chat template may open the trace itself, so that the reply holds only its end.
_CLOSES = re.compile(rf"</({_TAGS})>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)


def without_trace(text: str) -> str:
    """Empty where the text is all reasoning, or was cut off inside it."""
    rest = _BLOCK.sub("", text)
    said = rest[max((found.end() for found in _CLOSES.finditer(rest)), default=0) :]
    return "" if _OPENS.match(said) else text if said == text else said.strip()


def is_opened_by_the_template(text: str) -> bool:
    """Then a reply that is cut off before the closing mark has no mark at all."""
    return bool(_CLOSES.search(text)) and not _OPENS.match(text)
