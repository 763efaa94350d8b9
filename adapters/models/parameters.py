"""Which of a model's stored parameters the operator chose, and which were the defaults of a release."""

from typing import Any

from crossjudge.adapters.models.backend import ModelSettings
from crossjudge.manifests.schemas.protocol import ModelInfo

# By a parameter's name on some provider's wire, the setting that decides it.
_SETTINGS = {
    "temperature": "temperature",
    "num_ctx": "context_window",
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
    **dict.fromkeys(("maxTokens", "num_predict", "max_new_tokens"), "max_tokens"),
}
# Format 1 does not say what was chosen, so any other value is taken to have been.
_FIRST_DEFAULTS = {"temperature": (0,), "max_tokens": (256, 1024, 8192), "context_window": (None,)}


def chosen_in(settings: ModelSettings) -> tuple[str, ...]:
    return tuple(sorted(settings.model_fields_set.intersection(_SETTINGS.values())))


def defaults_of(model: ModelInfo) -> dict[str, Any]:
    """Each setting that was left to the release, with the value that was sent for it, or None."""
    sent = {_SETTINGS[key]: value for key, value in model.parameters.items() if key in _SETTINGS}
    return {
        name: sent.get(name)
        for name, first in _FIRST_DEFAULTS.items()
        if (sent.get(name) in first if model.chosen is None else name not in model.chosen)
    }


def is_default(model: ModelInfo, parameter: str) -> bool:
    return _SETTINGS.get(parameter) in defaults_of(model)
