"""A provider on loopback that refuses, caches, throttles and bills as the providers' docs say."""

import threading
import time
from dataclasses import dataclass, field

from crossjudge.adapters.tokens import count_tokens
from crossjudge.bench.engine.estimate import ANSWER_TOKENS, VERDICT_TOKENS
from support import providers
from support.datasets import write_json
from support.loopback import Loopback
from support.server import Seen, sensible

# The length of each reply is the one that a plan assumes.
_WRITTEN = {"read": ANSWER_TOKENS, "judge": VERDICT_TOKENS, "audit": VERDICT_TOKENS}
_SHORTEST_CACHED = 1024


def openai_error(message, param=None, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def deprecated(name):
    error = {"type": "invalid_request_error", "message": f"`{name}` is deprecated for this model."}
    return 400, {"type": "error", "error": error}


def unsupported(name, advice=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{advice}"
    return openai_error(message, name, "unsupported_parameter")


NEW_CLAUDE = {name: deprecated(name) for name in ("temperature", "top_p")}
REASONING_MODEL = {
    "max_tokens": unsupported("max_tokens", " Use 'max_completion_tokens' instead."),
    "temperature": openai_error(
        "Unsupported value: 'temperature' does not support 0.0 with this model. "
        "Only the default (1) value is supported.",
        "temperature",
        "unsupported_value",
    ),
    "top_p": unsupported("top_p"),
}
BEFORE_BREAKPOINTS = {
    "prompt_cache_options": openai_error("Unrecognized request argument supplied: prompt_cache_options")
}
_THROTTLED = 429, {"message": "Too many requests, please wait before trying again."}


@dataclass
class Terms:
    """Prices are in dollars for a million tokens."""

    input: float = 2
    output: float = 10
    read: float = 0.2
    write: float = 2.5
    # By parameter, the error that a request with it gets.
    refuses: dict = field(default_factory=dict)
    # Its tokens for one of the harness's.
    ratio: float = 1
    # Whether it caches as OpenAI's newer models do. Otherwise it caches any start, at no charge.
    breakpoints: bool = False
    # The requests that it takes in any `minute` of so many seconds.
    quota: int | None = None
    minute: float = 60

    @property
    def prices(self):
        names = ("input_price", "output_price", "cache_read_price", "cache_write_price")
        return dict(zip(names, (self.input, self.output, self.read, self.write), strict=True))


class BillingProvider(Loopback):
    """Speaks Anthropic's API and OpenAI's, Azure's paths included. `answered` holds what it was paid for."""

    def __init__(self, terms):
        super().__init__()
        self.terms, self.answered, self.bill, self.written_to_cache, self.throttled = terms, [], 0, 0, 0
        self._kept, self._times, self._lock = set(), [], threading.Lock()

    def answer(self, request):
        with self._lock:
            body, terms, now = request.body, self.terms, time.monotonic()
            parts = [part for message in body["messages"] for part in _parts(message)]
            given = {*body, *(key for part in parts for key in part)}
            if refusal := next((terms.refuses[name] for name in terms.refuses if name in given), None):
                return refusal
            if terms.quota is not None and sum(at > now - terms.minute for at in self._times) >= terms.quota:
                self.throttled += 1
                return _THROTTLED
            self._times.append(now)
            return self._complete(body, parts, is_claude=request.path.endswith("/messages"))

    def _complete(self, body, parts, is_claude):
        terms, prompt = self.terms, "".join(part["text"] for part in parts)
        self.answered.append(seen := Seen({**body, "messages": [{"content": prompt}]}, ""))
        total, output = self._count(prompt) + 7, _WRITTEN.get(seen.stage, 2)
        if is_claude or terms.breakpoints:
            read, written = self._cache_at_marks(body, parts, is_claude)
        else:
            read, written = self._cache_any_start(prompt), 0
        plain = total - read - written
        self.written_to_cache += written
        self.bill += (
            plain * terms.input + read * terms.read + written * terms.write + output * terms.output
        ) / 1e6
        if is_claude:
            reply = providers.anthropic(sensible(seen), plain, written=output)
            reply["usage"] |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        else:
            reply = providers.openai(sensible(seen), total, written=output)
            reply["usage"]["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        return reply

    def _cache_at_marks(self, body, parts, is_claude):
        """A start is matched only whole, at a mark. Unless told not to, OpenAI marks the prompt's end."""
        mark = "cache_control" if is_claude else "prompt_cache_breakpoint"
        ends = [at + 1 for at, part in enumerate(parts) if mark in part]
        if not is_claude and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            ends.append(len(parts))
        starts = ["".join(part["text"] for part in parts[:end]) for end in ends]
        sizes = {start: size for start in starts if (size := self._count(start)) >= _SHORTEST_CACHED}
        read = max((size for start, size in sizes.items() if start in self._kept), default=0)
        self._kept |= sizes.keys()
        return read, max(sizes.values(), default=0) - read

    def _cache_any_start(self, prompt):
        starts = [prompt[:end] for end in range(0, len(prompt), 512)]
        longest = max((start for start in starts if start in self._kept), key=len, default="")
        self._kept.update(starts)
        return size if (size := self._count(longest)) >= _SHORTEST_CACHED else 0

    def _count(self, text):
        return round(self.terms.ratio * count_tokens(text))


def long_histories(folder, *questions):
    """Writes a history of some 5,000 tokens for each of these numbers of questions."""

    def history(number, asked):
        turns = [{"text": f"Locker {number}-{at} opens with code-{at}."} for at in range(400)]
        own = [{"id": f"{number}-{at}", "question": f"Locker {at}?", "answer": "x"} for at in range(asked)]
        return {"id": f"h{number}", "sessions": [{"time": "2024-01-01", "turns": turns}], "questions": own}

    return write_json(folder / "d.json", [history(*each) for each in enumerate(questions)])


def _parts(message):
    content = message["content"]
    return [{"text": content}] if isinstance(content, str) else content
