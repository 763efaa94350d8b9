import pkgutil

import pytest

from crossjudge.adapters.catalog import SYSTEMS
from crossjudge.adapters.models.backend import ModelSettings, Request
from crossjudge.adapters.models.opening import open_backend


@pytest.mark.parametrize(
    "system", [system for system in SYSTEMS.values() if system.bundled], ids=lambda s: s.name
)
def test_the_list_shows_the_probe_methods_that_a_bundled_system_really_has(system):
    memory, methods = pkgutil.resolve_name(system.target), ("get", "erase", "share", "revoke", "export")
    assert [name for name in methods if hasattr(memory, name)] == [n for n in methods if n in system.supports]


@pytest.mark.parametrize(("model", "limit"), [("openai/gpt-4o-mini", 16_384), ("openai/unlisted", 64_000)])
def test_a_system_cannot_ask_a_model_for_more_than_it_is_known_to_write(model, limit):
    assert open_backend(model, ModelSettings()).output_limit(Request.of("Hello", max_tokens=64_000)) == limit
