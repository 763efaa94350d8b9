"""What a request may cost and what it did cost, in the forms that the ledger takes."""

from crossjudge.adapters.models.backend import Backend, Reply, Request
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
        counted = request.input_tokens() + most.output if backend.settings.tokens_per_minute else 0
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
    cost: float | None = 0.0
    if reply.billed:
        tokens = reply.tokens or Tokens(input=request.input_tokens(), output=count_tokens(reply.text))
        cost = figure(backend.price.of(tokens, reply.cached) * share, 12) if backend.price else None
        cost = reply.stated_cost or cost
    return Call(
        stage=purpose.stage,
        history=purpose.history,
        question=purpose.question,
        model=backend.info.name,
        outcome=reply.outcome,
        cached=cached,
        tokens=tokens,
        estimated=reply.billed and reply.tokens is None,
        cost=cost,
        unconfirmed=reserved if reply.unconfirmed else None,
        seconds=None if seconds is None else figure(seconds),
        served=reply.served if purpose.stage is Stage.PREFLIGHT else None,
        batch_rate=share if batched else None,
    )
