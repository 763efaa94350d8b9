"""Which of a model's stored parameters the operator chose, and which were the defaults of a release."""

from typing import Any

from crossjudge.adapters.models.backend import LOCAL, ModelSettings
from crossjudge.manifests.schemas.protocol import ModelInfo

# By a parameter's name on some provider's wire, the setting that decides it.
_SETTINGS = {
    "temperature": "temperature",
    "num_ctx": "context_window",
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
    **dict.fromkeys(("maxTokens", "num_predict", "max_new_tokens"), "max_tokens"),
}


def chosen_in(settings: ModelSettings) -> tuple[str, ...]:
    return tuple(sorted(settings.model_fields_set.intersection(_SETTINGS.values())))


def settings_sent(model: ModelInfo) -> dict[str, Any]:
    """Each setting with the value that was sent for it, or None."""
    return dict.fromkeys(_SETTINGS.values()) | {
        _SETTINGS[key]: value for key, value in model.parameters.items() if key in _SETTINGS
    }


def defaults_of(model: ModelInfo) -> dict[str, Any]:
    """Those of `settings_sent` that were left to the release."""
    sent = settings_sent(model)
    if model.chosen is not None:
        return {name: value for name, value in sent.items() if name not in model.chosen}
    # Format 1 does not say what was chosen, so whatever is not its release's default was.
    first = {
        "temperature": 0.0,
        "max_tokens": _first_limit(model, sent["max_tokens"]),
        "context_window": None,
    }
    return {name: value for name, value in first.items() if sent[name] == value}


def _first_limit(model: ModelInfo, sent: object) -> int:
    if model.name.startswith(LOCAL):
        return 256
    if sent != 8192:
        return 1024
    # Imported here, as litellm takes seconds to load.
    from crossjudge.adapters.models.litellm_setup import is_listed_as_reasoning

    return 8192 if "reasoning_effort" in model.parameters or is_listed_as_reasoning(model.name) else 1024


def is_default(model: ModelInfo, parameter: str) -> bool:
    return _SETTINGS.get(parameter) in defaults_of(model)


def only_raises_the_limit(before: ModelInfo, now: ModelInfo) -> bool:
    changed = [
        key
        for key in before.parameters | now.parameters
        if before.parameters.get(key) != now.parameters.get(key)
    ]
    if [_SETTINGS.get(key) for key in changed] != ["max_tokens"]:
        return False
    old, new = (model.parameters.get(changed[0]) for model in (before, now))
    # A default may not be what was used up: a system has limits of its own, and a server may allow less.
    is_more = isinstance(old, int) and isinstance(new, int) and new > old
    return is_more or (is_default(before, changed[0]) and not is_default(now, changed[0]))
