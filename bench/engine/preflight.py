"""One small call to each model before any history is ingested, and the record of what it changed."""

import json

from crossjudge.adapters.models.client import ModelClient, ModelFaultError, Order, harmless_request
from crossjudge.adapters.models.order import TRIAL
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.engine.tasks import together
from crossjudge.bench.spec.job import Job
from crossjudge.manifests.errors import BadInputError, log
from crossjudge.manifests.ledger import WaitingError
from crossjudge.manifests.schemas.events import Adapted, Outcome
from crossjudge.manifests.schemas.spec import Refusal

# These say nothing of how the model was set up.
_OF_THE_PROVIDER = (Outcome.RATE_LIMITED, Outcome.TIMED_OUT, Outcome.UNAVAILABLE, Outcome.QUOTA)
# The others call for no word here: a lower output limit has its own warning, and marks change no reply.
_OF_A_PARAMETER = {Refusal.TEMPERATURE, Refusal.MAX_TOKENS}


async def preflight(client: ModelClient, embedder: str | None, resuming: bool = False) -> None:
    """Tries each model. A wrong key, name or limit is bad input, unless the run has had replies before."""

    async def try_model(model: str) -> None:
        try:
            await client.call(Order(model, harmless_request(model, model == embedder), TRIAL, is_first=True))
        except WaitingError:
            return
        except ModelFaultError as fault:
            # Some models have nothing to say to so short a prompt.
            if fault.outcome is Outcome.EMPTY:
                return
            if resuming or fault.outcome in _OF_THE_PROVIDER:
                raise
            raise BadInputError("the first call", str(fault), "Then run it again.") from None

    before = {name: backend.info.refused or () for name, backend in client.backends.items()}
    await together(map(try_model, client.backends))
    for name, backend in client.backends.items():
        if new := _OF_A_PARAMETER.intersection(backend.info.refused or ()) - {*before[name]}:
            names, sent = " and ".join(f"`{each}`" for each in sorted(new)), backend.info.parameters
            log.warning("%s refuses %s, and is sent %s.", name, names, json.dumps(sent))


def record_refusals(job: Job, ledger: LocalLedger) -> None:
    """Journals the parameters of each model whose provider has refused others than the run knew of."""
    assert ledger.index.amended is not None
    judging = {model.name for model in (job.spec.reader, *job.spec.judges) if model}
    for name, known in {model.name: model for model in ledger.index.amended.models}.items():
        if name not in job.backends:
            continue
        now = job.backends[name].info
        # Earlier releases lowered the output limit too, and did not record it.
        new = _OF_A_PARAMETER.intersection(now.refused or ()) - {*(known.refused or ())}
        if job.is_rerun and name in judging and new:
            cause = f"its provider now refuses what the original run sent, {json.dumps(known.parameters)}"
            raise BadInputError(name, cause, "That run cannot be repeated. `run` measures the system afresh.")
        if now.refused != known.refused:
            is_late = ledger.index.has_results
            ledger.write(
                [Adapted(model=name, refused=now.refused or (), parameters=now.parameters, late=is_late)]
            )
