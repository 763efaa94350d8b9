"""The environment variables that the harness sets for a system."""

import os
from collections.abc import Iterator, Mapping

from crossjudge.adapters.cache_file import NO_CACHE
from crossjudge.adapters.protocol import Endpoint

_KEY, _ADDRESSES = "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE")
# While a system is only being described, a client can be made and can reach nothing.
NOWHERE = Endpoint("http://meter.invalid/v1", "none")


def variables_for(options: object, cache: bool, endpoint: Endpoint | None) -> dict[str, str]:
    """Those that `options` name as `env:NAME`, and those that lead a plain OpenAI client to `endpoint`."""
    named = {name: os.environ[name] for name in _variables_in(options) if name in os.environ}
    told = {NO_CACHE: "" if cache else "1"}
    # A system that is handed the operator's key by an option means to use it.
    if endpoint and named.keys().isdisjoint((_KEY, *_ADDRESSES)):
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        told |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (direct, "127.0.0.1"))))
        told |= {_KEY: endpoint.token, **dict.fromkeys(_ADDRESSES, endpoint.url)}
    return named | told


def _variables_in(option: object) -> Iterator[str]:
    if isinstance(option, Mapping | list):
        for part in option.values() if isinstance(option, Mapping) else option:
            yield from _variables_in(part)
    elif isinstance(option, str) and option.startswith("env:"):
        yield option.removeprefix("env:")
