"""Reading a provider's error: what kind it is, and what the operator can do."""

import re

from crossjudge.adapters.models.backend import Reply
from crossjudge.manifests.schemas.events import Outcome


def _compile_any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_SPENT = _compile_any(
    r"insufficient[_ ](credits?|balance|funds)|credit balance|billing[_ ](hard[_ ]limit|not[_ ]active)",
    r"budget has been exceeded|reached your specified (workspace )?api usage limits|spend_limit_reached",
    r"per_?day|prepayment",
)
_THROTTLED = _compile_any(
    r"rate[_ ]?limit|throttl|per[_ ]?min|\b[tr]pm\b|please wait|too many requests",
    # DashScope gives its per-minute limit the code that is OpenAI's for an empty quota.
    r"allocated quota|#token-limit",
)
_ACCOUNT = _compile_any(
    r"api[_ ]key[_ ](not valid|invalid|expired)|model_not_found|failed_precondition",
    r"blocked_api_access|arrearage",
    r"(organi[sz]ation|account|resource)\b[^.]{0,40}\b(disabled|suspended|blocked|deactivated|verified)",
)
_OVERFLOW = _compile_any(
    r"context[_ ]?(length|window|size)|(prompt|input) is too long|maximum number of tokens|request_too_large",
    r"too many tokens: (total|size)|maximum input length|tokens per request",
    r"input .{0,20}too large to process",
)
_MODERATED = _compile_any(r"content[_ ]?(policy|filter|management)|moderation|flagged|data_inspection_failed")
_PASSING = _compile_any(r"temporarily|unavailable|try again later")
# The parameters that can be refused by name. In a pattern, NAME stands for one of them, in any quotes.
_PARAMETERS = (
    *("temperature", "top_p", "top_k", "seed", "stop", "logprobs", "top_logprobs", "logit_bias"),
    *("max_tokens", "reasoning_effort"),
)
# The harness adds these unasked and they change no reply, so an error that mentions one is enough.
_CACHE_MARKS = ("prompt_cache_options", "prompt_cache_breakpoint")
_NOT_TAKEN = (
    r"(unsupported|unknown|unrecogni[sz]ed) (\w+ ){0,2}(parameter|value|field|name|arguments? \w+)s?:? NAME",
    r"(not supported (on|by|with) this model|extra inputs are not permitted, field): NAME",
    r"\bparam\W+NAME\W+code\W+(unsupported|unknown)_(parameter|value)",
    r"NAME (parameter )?(is |are )?(deprecated|unsupported|not supported|not allowed|may only be)",
    r"(does not|doesn't) support (the |parameter:? )?NAME",
    r"NAME: (extra inputs are not permitted|only \S+ is allowed)",
    r"extra_forbidden\W+loc\W[^\])]*NAME[\])]",
)
_PAGE = _compile_any(r"<(!doctype|html|head|body)\b")

# By outcome, what happened and the remedy.
_FAULTS = {
    Outcome.QUOTA: ("has no quota left", "add credit, or wait until its quota is renewed"),
    Outcome.DENIED: ("was denied", "check its name, its key, its endpoint and its account"),
    Outcome.UNRECOGNISED: (
        "gave an error that crossjudge does not recognise",
        "check its account and parameters",
    ),
    Outcome.PARAMETER_REFUSED: ("refuses a parameter", "change or remove it under {table}"),
    Outcome.RATE_LIMITED: (
        "is over its rate limit for longer than a run waits",
        "try again later, or have the account's limit raised. If one request alone is over it, lower "
        "--context-tokens, or `max_tokens` under {table}",
    ),
    Outcome.UNANSWERED: ("left a request unanswered", "a resume sends it again"),
    Outcome.EMPTY: ("gave an empty reply", "check its server"),
    Outcome.OUTPUT_LIMIT: ("used up its output limit before it answered", "raise `max_tokens` under {table}"),
    Outcome.TIMED_OUT: (
        "is not answering",
        "if it is only slow, raise `timeout` under {table} or lower --concurrency",
    ),
    Outcome.CLIENT_FAULT: (
        "met a fault inside litellm",
        "check its parameters, and report it if they are sound",
    ),
    Outcome.PROMPT_CUT: (
        "cut a prompt short and answered all the same",
        "give its server a larger window or lower --context-tokens. If the model can take no more, give that "
        "size as `context_window` under {table}, and longer prompts then fail",
    ),
    Outcome.REFUSED: ("refuses a harmless prompt too", "check its account"),
    Outcome.OVERFLOW: ("finds even a short prompt too long", "lower `max_tokens` under {table}"),
}
_OUTAGE = ("is not answering", "wait for it to come back")


def classify(status: int | None, text: str) -> Outcome:
    """Returns the kind of an error by the first rule that fits. Its body, `text`, often says the most."""
    # A server that is full says that its context is exceeded too, but names no size.
    may_overflow = status in (400, 413, 422) or (status in (None, 500) and re.search(r"\d{4}", text))
    rules = (
        (Outcome.QUOTA, status == 402 or _SPENT.search(text)),
        (Outcome.DENIED, status in (401, 404, 405, 407, 410) or _ACCOUNT.search(text)),
        (Outcome.RATE_LIMITED, _THROTTLED.search(text)),
        (Outcome.QUOTA, "insufficient_quota" in text),
        (Outcome.RATE_LIMITED, status == 429),
        (Outcome.TIMED_OUT, status in (408, 504)),
        # Neither is the provider's word on this prompt.
        (Outcome.UNAVAILABLE, _PAGE.match(text.lstrip()) or _PASSING.search(text)),
        (Outcome.OVERFLOW, may_overflow and _OVERFLOW.search(text)),
        (Outcome.REFUSED, status in (400, 403) and _MODERATED.search(text)),
        (Outcome.RATE_LIMITED, "too many tokens" in text.lower()),
        (Outcome.UNAVAILABLE, status is None or status >= 500 or status in (409, 424, 425, 498, 499)),
        (Outcome.DENIED, status == 403),
        (Outcome.PARAMETER_REFUSED, status in (400, 422) and find_refused_parameter(text)),
    )
    return next((outcome for outcome, fits in rules if fits), Outcome.UNRECOGNISED)


def find_refused_parameter(text: str) -> str | None:
    """Returns the parameter that an error says the model does not take. A mention is not enough."""
    for name in _PARAMETERS:
        # The limit cannot be left out, so its refusal counts only with the name to use in its place.
        if name not in text or (name == "max_tokens" and "max_completion_tokens" not in text):
            continue
        quoted = rf"""[\\'"`]*(\S{{1,40}}\.)?\b{name}\b[\\'"`]*"""
        if _compile_any(*(pattern.replace("NAME", quoted) for pattern in _NOT_TAKEN)).search(text):
            return name
    return next((mark for mark in _CACHE_MARKS if mark in text), None)


def describe_fault(model: str, reply: Reply) -> str:
    """Returns a sentence for the operator that names the model, its fault and the remedy."""
    what, remedy = _FAULTS.get(reply.outcome, _OUTAGE)
    said = f" ({reply.text.strip()})" if reply.text.strip() else ""
    return f"{model} {what}{said}: " + remedy.replace("{table}", f'[models."{model}"] in the config')


def blames_the_limit(reply: Reply, limit: int) -> bool:
    """Tells whether a server refused a request for its output limit, as vLLM does."""
    named = (
        rf"max_(new_|completion_|output_)?tokens|\b{limit} ((in|for) the (completion|output)|output tokens)"
    )
    return reply.outcome in (Outcome.OVERFLOW, Outcome.UNRECOGNISED) and bool(re.search(named, reply.text))
