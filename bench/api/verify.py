"""`verify`: a manifest, recomputed from its folder's records."""

from pathlib import Path

from crossjudge.bench.results.kinds import verified
from crossjudge.manifests.schemas.base import Schema


def verify(folder: str | Path) -> Schema:
    """The folder's manifest, if every figure in it follows from the records. Else CheckFailedError.

    That shows consistency. It cannot show that the run took place.
    """
    return verified(folder)
