"""What a request may cost and what it did cost, in the forms that the ledger takes."""

from datetime import UTC, datetime
from typing import Any

from crossjudge.adapters.models.backend import Backend, Price, Reply, Request
from crossjudge.adapters.tokens import count_tokens
from crossjudge.manifests.schemas.base import Stage, figure
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Call, Purpose
from crossjudge.manifests.schemas.records import Tokens


def build_claim(backend: Backend, request: Request, purpose: Purpose, batched: bool = False) -> Claim:
    """Returns the claim that reserves the most that a request can cost."""
    share = backend.settings.batch_rate if batched else 1
    most = Tokens(input=request.most_input_tokens(), output=backend.output_limit(request))
    if batched:
        counted = request.input_tokens()
    else:
        # Providers count a request's output limit against the token rate, whatever is then written.
        read = request.input_tokens() if backend.settings.tokens_per_minute else None
        counted = 0 if read is None else round(read * backend.token_ratio) + most.output
    return Claim(
        **dict(purpose),
        model=backend.info.name,
        tokens=counted,
        dollars=backend.price.most(most) * share if backend.price else None,
        output_limit=most.output,
        counted=counted if batched else None,
        unbounded=backend.unbounded or any(kind != "image_url" for kind in request.attachments()),
    )


def build_call(
    backend: Backend,
    request: Request,
    purpose: Purpose,
    reply: Reply,
    *,
    cached: bool = False,
    seconds: float | None = None,
    reserved: float | None = None,
    batched: bool = False,
) -> Call:
    """Returns the record of a call. `reserved` is what it may have cost, if its reply was lost."""
    tokens, share = Tokens(), backend.settings.batch_rate if batched else 1
    charge: dict[str, Any] = {"cost": 0.0}
    if reply.billed:
        tokens = reply.tokens or Tokens(input=request.input_tokens(), output=count_tokens(reply.text))
        charge = _charge(backend.price, reply, tokens, share, is_paid_now=not cached)
    return Call(
        stage=purpose.stage,
        history=purpose.history,
        question=purpose.question,
        model=backend.info.name,
        outcome=reply.outcome,
        cached=cached,
        tokens=tokens,
        estimated=reply.billed and reply.tokens is None,
        **charge,
        unconfirmed=reserved if reply.unconfirmed else None,
        seconds=None if seconds is None else figure(seconds),
        served=reply.served if purpose.stage is Stage.PREFLIGHT else None,
        batch_rate=share if batched else None,
    )


def _charge(
    price: Price | None, reply: Reply, tokens: Tokens, share: float, is_paid_now: bool
) -> dict[str, float | None]:
    """Returns the fields of a Call that say what its reply cost, and how much of that is a guess."""
    if reply.stated_cost or price is None:
        return {"cost": reply.stated_cost or None}
    now = price.at(datetime.now(UTC)) if is_paid_now else price
    cost = now.of(tokens, reply.cached)
    guessed = min(now.guessed(tokens, reply.cached), cost) if reply.tokens else cost
    return {
        "cost": figure(cost * share, 12),
        "guessed": figure(guessed * share, 12) or None,
        "peak_cost": None if now is price else figure(price.of(tokens, reply.cached) * share, 12),
    }
