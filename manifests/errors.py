"""The errors that crossjudge raises on purpose, one for each exit code, and where its warnings go."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crossjudge.manifests.schemas.comparison import Comparison
    from crossjudge.manifests.schemas.manifest import Manifest
    from crossjudge.manifests.schemas.probes.erasure import ErasureManifest

log = logging.getLogger("crossjudge")
# As the `extra` of a warning that the terminal gives after the result, where it is not scrolled away.
LAST = {"last": True}


class CrossjudgeError(Exception):
    """Something the operator can act on; its text is the whole message."""

    exit_code = 2
    # The manifest of the work done so far, where one was written.
    manifest: "Manifest | ErasureManifest | None" = None


class CheckFailedError(CrossjudgeError):
    """A check that was asked for did not pass."""

    exit_code = 1


class BadInputError(CrossjudgeError):
    """A file, option or configuration that cannot be used."""

    def __init__(self, place: object, cause: str, remedy: str) -> None:
        super().__init__(str(place), cause, remedy)

    def __str__(self) -> str:
        place, cause, remedy = self.args
        return f"{place}: {cause.rstrip('.')}. {remedy}"


class OtherWorkError(BadInputError):
    """The folder holds work that this command cannot go on with, and a new folder would do."""


class UnnamedColumnsError(BadInputError):
    """A file that can be read once some of its columns are named."""

    # The likeliest reading, as the keyword `columns` takes it.
    columns: dict[str, list[str]]

    @property
    def flags(self) -> list[str]:
        pairs = (f"{role}={name}" for role, names in self.columns.items() for name in names)
        return [word for pair in pairs for word in ("--column", pair)]


def unreadable(path: object, error: OSError) -> BadInputError:
    return BadInputError(path, f"cannot be read: {(error.strerror or str(error)).lower()}", "Check the path.")


class IncompleteError(CrossjudgeError):
    """Work stopped early. What was done is kept, and the same command resumes it."""

    exit_code = 3
    # Of a head-to-head: the standings so far, where there are any.
    comparison: "Comparison | None" = None
