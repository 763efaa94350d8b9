"""A server on loopback that speaks each provider's own wire format."""

from dataclasses import dataclass

from support.loopback import Loopback
from support.server import Seen, sensible

# A model of each dialect, as litellm names it.
MODELS = {
    "openai": "openai/m",
    "responses": "openai/responses/m",
    "anthropic": "anthropic/claude-m",
    "gemini": "gemini/gemini-m",
    "openrouter": "openrouter/vendor/m",
    "ollama": "ollama_chat/m",
}


def openai(text, read, ending="stop", written=3):
    choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


def responses(text, read, ending="completed", written=3):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "1", "role": "assistant", "status": "completed", "content": [part]}
    incomplete = ending not in ("completed", "failed")
    return {
        **{"id": "1", "object": "response", "created_at": 0, "model": "m", "error": None},
        "status": "incomplete" if incomplete else ending,
        "incomplete_details": {"reason": ending} if incomplete else None,
        "output": [message] if text else [],
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }


def anthropic(text, read, ending="end_turn", written=3):
    return {
        **{"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": ending},
        "content": [{"type": "text", "text": text}] if text else [],
        "usage": {"input_tokens": read, "output_tokens": written},
    }


def gemini(text, read, ending="STOP", written=3):
    said = {"content": {"role": "model", "parts": [{"text": text}]}} if text else {}
    usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
    return {"candidates": [{**said, "finishReason": ending}], "usageMetadata": usage, "modelVersion": "m"}


def ollama(text, read, ending="stop", written=3):
    return {
        **{"model": "m", "created_at": "2026-01-01T00:00:00Z", "done": True, "done_reason": ending},
        **{
            "message": {"role": "assistant", "content": text},
            "prompt_eval_count": read,
            "eval_count": written,
        },
    }


REPLY = {
    **{"openai": openai, "responses": responses, "anthropic": anthropic},
    **{"gemini": gemini, "openrouter": openai, "ollama": ollama},
}


@dataclass(frozen=True)
class Ending:
    """A reply with a good status, in whichever dialect was asked."""

    reason: str
    text: str = "Half an ans"


class Providers(Loopback):
    """`fault(seen)` gives None for a sensible reply, or an Ending, or whatever Loopback takes."""

    def __init__(self):
        super().__init__()
        self.fault = lambda seen: None
        self.asked = []
        self.billed = 0

    def settings(self, dialect, **more):
        return {"endpoint": f"{self.url}/{dialect}", "key_variable": "OPENAI_API_KEY", "retries": 0, **more}

    def answer(self, request):
        if request.path.endswith("/api/show"):
            return {}
        body = request.body
        turns = body.get("messages") or body.get("contents") or body["input"]
        seen = Seen({**body, "messages": [{"content": text_of(turn)} for turn in turns]}, "")
        self.asked.append(seen)
        reply, read = REPLY[request.path.split("/")[1]], len(seen.prompt) // 4 + 1
        fault = self.fault(seen)
        if not isinstance(fault, Ending | None):
            return fault
        self.billed += read + 3
        return reply(fault.text, read, fault.reason) if fault else reply(sensible(seen), read)


def text_of(turn):
    content = turn.get("content") or turn["parts"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
