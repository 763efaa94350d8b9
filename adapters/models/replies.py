"""From what litellm returned or raised, and what the provider really sent, to a Reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

import httpx

from crossjudge.adapters.models.backend import Reply, Request
from crossjudge.adapters.models.faults import classify, retry_after
from crossjudge.adapters.models.wire import Wire, outcome_of
from crossjudge.manifests.schemas.events import Outcome
from crossjudge.manifests.schemas.records import Tokens
from crossjudge.manifests.secrets import each_string, scrub, scrub_keys

_NO_CONNECTION = re.compile(r"Connect(?!ionError)|ClientConnector|Proxy|SSL|Certificate|gaierror")
# The request went out, and then the connection broke or the reply could not be read.
_REPLY_LOST = re.compile(
    r"ServerDisconnected|ClientPayload|ClientOSError|RemoteProtocol|ReadError|WriteError|Decod(e|ing)Error"
)


def embedding_reply(response: Any) -> Reply:
    outcome = Outcome.OK if response.data else Outcome.EMPTY
    return Reply(outcome=outcome, tokens=_usage(response), raw=response.model_dump(mode="json"))


def chat_reply(
    response: Any, wire: Wire, request: Request, names_endings: bool, own: Sequence[str | None]
) -> Reply:
    """`own` are the secrets that this server was given, and could echo."""

    def clean(text: str) -> str:
        return scrub_keys(text, lambda: " ".join(request.texts()), own)

    choice = response.choices[0] if response.choices else None
    ending = wire.ending or ("no finish reason" if names_endings and choice else "stop")
    if choice and not wire.is_known:
        extra = getattr(choice, "provider_specific_fields", None) or {}
        ending = str(extra.get("native_finish_reason") or choice.finish_reason)
    outcome, message = outcome_of(ending), choice.message if choice else None
    text, refusal = clean(message.content or "" if message else ""), getattr(message, "refusal", None)
    tokens = wire.tokens or (None if "done" in wire.body else _usage(response))
    if not outcome.answered:
        text = f"the reply {'was broken off, and ' * outcome.transient}ended in {account(ending)}"
    elif refusal and not text.strip():
        text, outcome = scrub(refusal), Outcome.REFUSED
    elif not (text.strip() or (request.raw and message and (message.tool_calls or _after_a_tool(request)))):
        outcome = Outcome.OUTPUT_LIMIT if outcome is Outcome.CUT_OFF else Outcome.EMPTY
    whole = each_string(response.model_dump(mode="json"), clean) if request.raw and outcome.answered else None
    return Reply(
        outcome=outcome, text=text, tokens=tokens, served=response.model and clean(response.model), raw=whole
    )


def fault_reply(error: Exception, wire: Wire) -> Reply:
    chain = _chain(error)
    if refused := next((link for link in reversed(chain) if _is_refusal(link)), None):
        response: httpx.Response = getattr(refused, "response")  # noqa: B009 (httpx's, or the OpenAI client's copy)
        return error_reply(response.status_code, response.text, retry_after(response.headers, response.text))
    if wire.body:
        return _from_a_good_status(error, wire)
    names = " ".join(type(link).__name__ for link in chain[1:])
    if "Timeout" in names:
        return Reply.fault(Outcome.TIMED_OUT, account(str(error)))
    if (lost := bool(_REPLY_LOST.search(names))) or _NO_CONNECTION.search(names):
        return Reply.fault(Outcome.UNAVAILABLE, account(str(error)), unconfirmed=lost)
    outcome = Outcome.DENIED if getattr(error, "status_code", None) == 401 else Outcome.CLIENT_FAULT
    return Reply.fault(outcome, account(str(error)), unconfirmed=outcome is Outcome.CLIENT_FAULT)


def error_reply(status: int | None, text: str, wait: float = 0) -> Reply:
    return Reply.fault(classify(status, text), account(f"HTTP {status}: {text}" if status else text), wait)


def account(text: str) -> str:
    # Scrubbed before it is cut, so that no part of an echoed key is left.
    return " ".join(scrub(text).replace("litellm.", "").split())[:400]


def _from_a_good_status(error: Exception, wire: Wire) -> Reply:
    """Whatever usage it reports is paid for, though litellm raised on it."""
    ending, tokens = wire.ending, wire.tokens
    if stated := wire.body.get("error"):
        code, text = stated.get("code") if isinstance(stated, dict) else None, json.dumps(stated)
        outcome = classify(code if isinstance(code, int) else None, text)
    elif ending and not outcome_of(ending).answered:
        outcome, text = outcome_of(ending), f"the reply ended in {ending}"
    else:
        outcome, text = Outcome.CLIENT_FAULT if ending else Outcome.UNAVAILABLE, str(error)
    unconfirmed = not (tokens or stated)
    return Reply(
        outcome=outcome, text=account(text), tokens=tokens, billed=bool(tokens), unconfirmed=unconfirmed
    )


def _is_refusal(error: BaseException) -> bool:
    """litellm's own errors carry a response too, but one that it may have made up."""
    return type(error).__name__.endswith("StatusError") and hasattr(error, "response")


def _after_a_tool(request: Request) -> bool:
    """An agent that has had its tools' results may end its turn without a word."""
    return bool(request.body["messages"][-1].get("role") == "tool")


def _usage(response: Any) -> Tokens | None:
    usage = getattr(response, "usage", None)
    return Wire({"usage": dict(usage)}).tokens if usage else None


def _chain(error: BaseException) -> list[BaseException]:
    links = [error]
    while (earlier := links[-1].__cause__ or links[-1].__context__) and earlier not in links:
        links.append(earlier)
    return links
