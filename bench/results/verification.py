"""Holding a manifest to its folder's records, and naming the first thing that differs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from crossjudge.bench.results.folders import Kind
from crossjudge.bench.scoring.differences import differences
from crossjudge.manifests.errors import CheckFailedError
from crossjudge.manifests.folder import MANIFEST, read_manifest
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.text import brief

M = TypeVar("M", bound=Schema)
# Each kind has format versions of its own.
_VERSIONS = {
    Kind.RUN: (1, 2),
    Kind.SWEEP: (1, 2),
    Kind.DELTAS: (1,),
    Kind.ERASURE: (1,),
    Kind.PORTABILITY: (1,),
}


def stated_kind(folder: Path) -> Kind:
    """As the manifest has it, where this crossjudge knows that kind in that version."""
    stated = read_manifest(folder)
    kind, version = stated.get("kind"), stated.get("formatVersion")
    for known, versions in _VERSIONS.items():
        if kind == known and version in versions:
            return known
    raise CheckFailedError(
        f"{folder / MANIFEST}: kind {brief(kind)} in formatVersion {brief(version)} is unknown. "
        "It was changed, or a later crossjudge wrote it."
    )


def checked(folder: Path, recompute: Callable[[Path], M]) -> M:
    stated, manifest = read_manifest(folder), recompute(folder)
    for path, given, found in differences(stated, json.loads(manifest.model_dump_json())):
        raise CheckFailedError(
            f"{folder / MANIFEST}: {path} is {given}, but the records and events give {found}."
        )
    return manifest
