"""The command that repeats a run, from its manifest."""

import json
import shlex

from crossjudge.adapters.models.backend import BUILTIN
from crossjudge.manifests.disclosure import WITHHELD, public_options
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import VerdictSource


def repeat_command(manifest: Manifest, out: object = "DIR") -> str | None:
    if not (manifest.system and manifest.budgets) or manifest.verdict_source is VerdictSource.IMPORTED:
        return None
    system, sample = manifest.system, manifest.dataset.sample
    flags: list[tuple[str, object]] = [("--out", out), ("--system", system.name)]
    flags += [("--option", f"{key}={_as_typed(value)}") for key, value in system.options.items()]
    unasked = public_options(system.options)
    as_text = (key for key, value in system.options.items() if not WITHHELD.search(json.dumps(value)))
    flags += [("--public", key) for key in as_text if unasked[key] != system.options[key]]
    models = [
        ("--system-model", system.model),
        ("--system-embedder", system.embedder),
        ("--reader", manifest.reader),
    ]
    flags += [
        (flag, model.name) for flag, model in [*models, *(("--judge", j) for j in manifest.judges)] if model
    ]
    flags += [("--context-tokens", manifest.budgets.context_tokens), ("--top-k", manifest.budgets.top_k)]
    flags += [("--system-timeout", f"{manifest.budgets.system_timeout:g}"), ("--seed", manifest.seed)]
    flags += (
        [("--sample" if sample.method == "proportional" else "--per-category", sample.size)] if sample else []
    )
    flags += [("--errata", "ERRATA")] if manifest.errata else []
    words = [
        "crossjudge",
        "run" if manifest.judges else "retrieve",
        "DATASET",
        *(str(w) for f in flags for w in f),
    ]
    unaudited = not manifest.audit_set and any(
        not judge.name.startswith(BUILTIN) for judge in manifest.judges
    )
    return shlex.join([*words, *["--no-audit"] * unaudited])


def _as_typed(value: object) -> str:
    """Text stands bare, unless `--option` would then read it as JSON."""
    try:
        json.loads(str(value).lower())
    except ValueError:
        if isinstance(value, str):
            return value
    return json.dumps(value, ensure_ascii=False)
