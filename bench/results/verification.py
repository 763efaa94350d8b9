"""`verify`: recomputing a manifest from its folder's records, and naming the first thing that differs."""

import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from crossjudge.bench.results.folders import run_folder
from crossjudge.manifests.errors import BadInputError, CheckFailedError
from crossjudge.manifests.folder import MANIFEST, read_manifest
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.text import brief

# By a manifest's kind and format version, the module whose `recompute(folder)` holds that version's rules.
SCORERS = {
    ("run", 1): "crossjudge.bench.results.run",
    ("deltas", 1): "crossjudge.bench.results.deltas",
    ("sweep", 1): "crossjudge.bench.results.sweep",
    ("erasure", 1): "crossjudge.bench.results.probe",
    ("portability", 1): "crossjudge.bench.results.probe",
}
_ABSENT = object()


def verify(folder: str | Path) -> Schema:
    """The folder's manifest, if every figure in it follows from the records. Else CheckFailedError.

    That shows consistency. It cannot show that the run took place.
    """
    folder = run_folder(folder)
    stated, manifest = read_manifest(folder), rescore(folder)
    for path, given, found in differences(stated, json.loads(manifest.model_dump_json())):
        raise CheckFailedError(
            f"{folder / MANIFEST}: {path} is {given}, but the records and events give {found}."
        )
    return manifest


def rescore(folder: Path) -> Schema:
    """The manifest that the folder's records give, under the rules of its kind and format version."""
    stated = read_manifest(folder)
    kind, version = stated.get("kind"), stated.get("formatVersion")
    scorer = next((module for known, module in SCORERS.items() if known == (kind, version)), None)
    if scorer is None:
        raise CheckFailedError(
            f"{folder / MANIFEST}: kind {brief(kind)} in formatVersion {brief(version)} is unknown. "
            "It was changed, or a later crossjudge wrote it."
        )
    manifest: Schema = import_module(scorer).recompute(folder)
    return manifest


def verified_run(folder: str | Path) -> Manifest:
    if not isinstance(manifest := verify(folder), Manifest):
        raise BadInputError(folder, "this folder holds no run", "Give the `--out` folder of a run.")
    return manifest


def differences(one: Any, other: Any, path: str = "") -> Iterator[tuple[str, str, str]]:
    """Each place where two JSON values differ, with both sides as a message would quote them."""
    if isinstance(one, dict) and isinstance(other, dict):
        for key in other | one:
            yield from differences(
                one.get(key, _ABSENT), other.get(key, _ABSENT), f"{path}.{key}" if path else key
            )
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif one != other or isinstance(one, bool) != isinstance(other, bool):
        yield path, _quoted(one), _quoted(other)


def _quoted(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        value = [item["name"] for item in value]
    text = "absent" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else text[:97] + "..."
