"""The Python API: one function for each command, with the command's flags as keywords."""

import importlib

import lazy_loader

from crossjudge.manifests.display import Summarised

# The stub beside this file lists them. Each is imported when it is first used, so that a command does not
# wait for every other's libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _summarise(result: object, as_html: bool) -> str:
    return str(importlib.import_module("crossjudge.bench.cli.summaries").summary_of(result, as_html))


Summarised.summarise = _summarise
