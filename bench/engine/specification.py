"""From the operator's settings to a run's frozen specification, refusing what cannot work."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

from pydantic import JsonValue

from crossjudge.adapters.catalog import DEFAULT_SYSTEM, find_system
from crossjudge.adapters.hosting.child import INSIDE_A_SYSTEM
from crossjudge.adapters.hosting.host import SCHEDULER_STATISTICS
from crossjudge.adapters.hosting.store import Stores
from crossjudge.adapters.hosting.system import System
from crossjudge.adapters.models.backend import BUILTIN, LOCAL, Backend
from crossjudge.adapters.models.client import ModelClient
from crossjudge.adapters.models.local.language_models import Kind, kind_of
from crossjudge.adapters.models.opening import open_backend
from crossjudge.adapters.models.parameters import chosen_in
from crossjudge.adapters.protocol import Models
from crossjudge.adapters.tokens import count_tokens
from crossjudge.bench.engine.extractive import READER_VERSION
from crossjudge.bench.files.text import TextFile
from crossjudge.bench.scoring.rules import LATEST
from crossjudge.bench.settings import KEYLESS_READER, Settings
from crossjudge.judges.choice import MATCHER, MATCHER_VERSION
from crossjudge.judges.rules import RULES, VERSIONS
from crossjudge.judges.templates import Templates, described, shipped_templates
from crossjudge.manifests.disclosure import (
    ENDPOINT,
    is_same_endpoint,
    public_endpoint,
    public_options,
    watch_options,
)
from crossjudge.manifests.errors import BadInputError, log
from crossjudge.manifests.ledger import Ledger
from crossjudge.manifests.schemas.events import Moved
from crossjudge.manifests.schemas.protocol import ModelInfo, Prompt, Protocol, SystemInfo
from crossjudge.manifests.secrets import is_doubtful, scrub, scrub_keys, scrub_shown

# A bundled system has a version of its own, so that a run resumes after an upgrade that left it alone.
_FIRST_REVISION = "1"
# In characters of history. For less, a second process takes longer to start than it saves.
_WORTH_A_CORE, _MOST_CORES = 3_000_000, 4
_DEPRECATION_NOTICE = timedelta(days=90)


@dataclass(frozen=True)
class Specification:
    """All that a process needs, beside a Case and a ledger, to do its part of a run. It can be pickled."""

    settings: Settings
    protocol: Protocol
    # The models that this run may call.
    callable: tuple[str, ...] = ()
    # The field of a Query whose smaller values will be cut from this run's hits, if the system ignores it.
    varied: str | None = None
    # Whether reading and judging wait until every search is done, to go in batches.
    in_rounds: bool = False

    @property
    def searches(self) -> bool:
        return self.protocol.system is not None and self.protocol.origin is None

    @property
    def histories(self) -> int:
        """Those that a process works on at once."""
        settings, size = self.settings, self.protocol.dataset.size
        if settings.histories or not self.searches:
            return settings.histories or 1
        system, options = chosen_system(settings)
        is_light = system.bundled and not (options or settings.system_model or settings.system_embedder)
        is_alone = not (settings.workers or settings.scheduler)
        # Only where a search's time can be told from its wait for a core.
        if (
            is_light
            and is_alone
            and size
            and size.characters > _WORTH_A_CORE
            and Path(SCHEDULER_STATISTICS).exists()
        ):
            return min(len(os.sched_getaffinity(0)), _MOST_CORES)
        return system.histories

    def templates(self) -> Templates:
        """The protocol's own, so that no prompt can be used that it does not hold."""
        sources = {name: prompt.template for name, prompt in self.protocol.prompts.items()}
        return Templates(sources, self.protocol.gradings)


def chosen_system(settings: Settings) -> tuple[System, dict[str, JsonValue]]:
    """The system and its options, looking through a name that the config defines."""
    name = settings.system or DEFAULT_SYSTEM
    if named := settings.systems.get(name):
        python = named.system_python or settings.system_python
        return find_system(named.system or name, python), named.options | settings.options
    return find_system(name, settings.system_python), settings.options


def system_models(settings: Settings) -> list[str]:
    """Those that go through the meter. A `local/` embedder runs in the system's own process."""
    embedder = None if str(settings.system_embedder).startswith(LOCAL) else settings.system_embedder
    return list(filter(None, (settings.system_model, embedder)))


def open_backends(
    settings: Settings, names: Iterable[str], earlier: Protocol | None = None
) -> dict[str, Backend]:
    """A model that the `earlier` protocol has keeps the defaults that it had there."""
    known = {model.name: model for model in earlier.models} if earlier else {}
    backends = {
        name: open_backend(name, settings.model(name), name == settings.system_embedder, known.get(name))
        for name in dict.fromkeys(names)
    }
    watch_options({ENDPOINT: [address_of(backend) for backend in backends.values()]}, settings.public)
    return backends


def address_of(backend: Backend) -> str | None:
    """None for a provider's own, and for a model that runs in this process."""
    return backend.address if backend.info.endpoint else None


@asynccontextmanager
async def open_stores(
    settings: Settings,
    client: ModelClient | None = None,
    log: Callable[[str], None] = lambda _: None,
    ledger: Ledger | None = None,
    known: SystemInfo | None = None,
    histories: int | None = None,
) -> AsyncIterator[Stores]:
    """The settings' system, its own calls metered through `client`."""
    if os.environ.get(INSIDE_A_SYSTEM):
        remedy = 'Put that call under `if __name__ == "__main__":`.'
        raise BadInputError("the system's file", "importing it starts a run", remedy)
    system, options = chosen_system(settings)
    if known and known.version in system.revisions:
        options = options | {"revision": known.version}
    # Every process that hosts the system, a Dask worker too, must know the secrets that it could quote.
    watch_options(options, settings.public)
    models, meter = Models(settings.system_model, settings.system_embedder), None
    if client and (models.chat or models.embedder or (system.own and known and not known.unmetered)):
        from crossjudge.adapters.models.meter import Meter

        meter = Meter(client, models)
    size = histories or settings.histories or system.histories
    stores = Stores(
        system,
        options,
        timeout=settings.system_timeout,
        models=models,
        meter=meter,
        size=size,
        log=log,
        ledger=ledger,
        cache=not settings.no_cache,
        attached=settings.attached,
        known=known,
    )
    try:
        yield stores
    finally:
        await stores.close()
        if meter:
            await meter.close()


async def describe_system(
    settings: Settings, backends: Mapping[str, Backend], asked_to: str = "search"
) -> SystemInfo:
    system, options = chosen_system(settings)
    shown = public_options(options, settings.public)
    async with open_stores(settings) as stores:
        about = await stores.describe(meanwhile=lambda: count_tokens(""))
        await stores.hand_on()
    if asked_to not in about["methods"]:
        remedy = {
            "search": "It can only be run with --reader system.",
            "answer": "Name a model as the reader, or see docs/systems.md for how to give it one.",
        }
        raise BadInputError(f"system {system.name}", f"it has no `{asked_to}`", remedy[asked_to])
    is_declared = system.own and about["metered"]
    return SystemInfo(
        name=system.name,
        version=(about["version"] and scrub(about["version"], is_doubtful))
        or (_FIRST_REVISION if system.bundled else None),
        source_sha256=about["source_sha256"] if system.own else None,
        modules=about["modules"],
        packages=about["packages"],
        options=shown,
        public=settings.public or None,
        notes={scrub_shown(str(key)): scrub(str(note), is_doubtful) for key, note in about["notes"].items()}
        | ({"cost": "of its metered calls, which it declares to be all"} if is_declared else {}),
        degraded=tuple(scrub(str(part)) for part in about["degraded"]),
        bundled=system.bundled,
        control=system.control,
        unmetered=system.unmetered and not is_declared,
        model=_model_info(settings.system_model, settings, backends),
        embedder=_model_info(settings.system_embedder, settings, backends),
    )


def describe_model(name: str, settings: Settings, backends: Mapping[str, Backend]) -> ModelInfo:
    if name.startswith(BUILTIN):
        others = {KEYLESS_READER: READER_VERSION, MATCHER: MATCHER_VERSION}
        version = others.get(name) or VERSIONS[name.removeprefix(BUILTIN)]
        return ModelInfo(name=name, version=version)
    return _located(backends[name], settings).model_copy(update={"chosen": chosen_in(settings.model(name))})


def check_models(reader: str | None, judges: Iterable[str]) -> None:
    """Refuses what is a mistake, and warns of what will cost the run its headline."""
    judges, names = list(judges), LATEST.names
    if reader and reader.startswith(BUILTIN) and reader != KEYLESS_READER:
        raise BadInputError(f"--reader {reader}", "no such builtin reader", f"Use {KEYLESS_READER}.")
    if reader and reader.startswith(LOCAL) and kind_of(reader) is Kind.ENTAILMENT:
        raise BadInputError(
            f"--reader {reader}", "a classifier cannot write an answer", "Use it as a --judge."
        )
    for judge in judges:
        if judge.startswith(BUILTIN) and judge.removeprefix(BUILTIN) not in RULES and judge != MATCHER:
            known = " or ".join(BUILTIN + name for name in RULES)
            raise BadInputError(f"--judge {judge}", "no such builtin judge", f"Use {known}.")
        if judges.count(judge) > 1:
            raise BadInputError(f"--judge {judge}", "it is given twice", "Name two different models.")
        if reader and names.identity(judge) == names.identity(reader):
            log.warning("%s is both the reader and a judge, so no cell can be a headline.", judge)
    for one, other in combinations(judges, 2):
        if names.identity(one) == names.identity(other):
            log.warning("%s and %s are one model, and count as one judge for a headline.", one, other)
        elif names.family(one) and names.family(one) == names.family(other):
            log.warning("%s and %s are of one family, and may share their blind spots.", one, other)


def check_ready(settings: Settings, backends: Mapping[str, Backend]) -> None:
    """Refuses to start without a key, or with a cap that could not be held."""
    if (settings.workers or settings.scheduler) and not find_spec("distributed"):
        raise BadInputError(
            "--workers and --scheduler", "Dask is not installed", "Install the `cluster` extra."
        )
    for name, backend in backends.items():
        backend.check_ready()
        if settings.max_cost is not None and backend.price is None:
            remedy = f'Give `input_price` and `output_price` under [models."{name}"] in the config.'
            raise BadInputError(
                "--max-cost", f"the price of {name} is unknown, so no cap can be held", remedy
            )


def warn_of_deprecation(backends: Mapping[str, Backend]) -> None:
    for name, backend in backends.items():
        if backend.deprecation and backend.deprecation - date.today() <= _DEPRECATION_NOTICE:
            log.warning(
                "%s has the deprecation date %s: later runs cannot repeat this one.",
                name,
                backend.deprecation,
            )


def load_prompts(folder: Path | None) -> dict[str, Prompt]:
    """The shipped prompts, with those of `--prompts` in their place."""
    templates = shipped_templates()
    if folder:
        files = sorted(folder.glob("*.j2"))
        unknown = [file.name for file in files if file.name not in templates]
        if unknown or not files:
            cause = f"{unknown[0]} replaces no prompt" if unknown else "there is no .j2 template here"
            raise BadInputError(folder, cause, f"Name each file as one of: {', '.join(templates)}.")
        # Scrubbed before they are hashed, so that the text in the manifest is the text that was used.
        templates |= {file.name: scrub_keys(TextFile(file).read().replace("\r\n", "\n")) for file in files}
    Templates(templates).check()
    return {name: described(template) for name, template in templates.items()}


def _model_info(name: str | None, settings: Settings, backends: Mapping[str, Backend]) -> ModelInfo | None:
    if name is None:
        return None
    return _located(backends[name], settings) if name in backends else ModelInfo(name=name)


def _located(backend: Backend, settings: Settings) -> ModelInfo:
    address = address_of(backend)
    return backend.info.model_copy(update={"endpoint": address and public_endpoint(address, settings.public)})


def moves(earlier: Protocol, backends: Mapping[str, Backend], settings: Settings) -> list[Moved]:
    """One for each of these models that is no longer where the `earlier` protocol last had it."""
    last = {model.name: (model.moved_to or [model.endpoint])[-1] for model in earlier.models}
    return [
        Moved(model=name, endpoint=_located(backend, settings).endpoint)
        for name, backend in backends.items()
        if name in last and not is_same_endpoint(last[name], address_of(backend))
    ]
