"""The Memory contract, the systems that ship with it, and the model client."""

from crossjudge.adapters.protocol import (
    About,
    CannotDecryptError,
    Endpoint,
    Export,
    Grant,
    Hit,
    Memory,
    Models,
    Query,
    ReadDeniedError,
    Scope,
    Session,
    Turn,
    UnavailableError,
    is_dated,
)

__all__ = [
    "About",
    "CannotDecryptError",
    "Endpoint",
    "Export",
    "Grant",
    "Hit",
    "Memory",
    "Models",
    "Query",
    "ReadDeniedError",
    "Scope",
    "Session",
    "Turn",
    "UnavailableError",
    "is_dated",
]
