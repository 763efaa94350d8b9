"""`publish`: the part of a folder that can be made public, checked and copied."""

import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Literal

from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.protocols import protocol_differences
from crossjudge.bench.reports.checklist import BASELINES, Item, checklist, is_declared
from crossjudge.bench.results.folders import Kind, kind_of, results_under, run_folder
from crossjudge.bench.results.kinds import layout_of, verified
from crossjudge.bench.results.questions import has_transcripts, stored_rows
from crossjudge.bench.results.run import read_records, verified_run
from crossjudge.manifests import secrets
from crossjudge.manifests.disclosure import ENDPOINT, looks_secret
from crossjudge.manifests.errors import BadInputError, CrossjudgeError, log
from crossjudge.manifests.folder import (
    EVENTS,
    MANIFEST,
    RECORD,
    RECORDS,
    TRANSCRIPTS,
    contents,
    occupied,
    read_manifest,
    write_manifest,
)
from crossjudge.manifests.schemas.base import Omitted, Schema
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.secrets import each_string, scrub
from crossjudge.manifests.text import brief

PUBLISHED = Path("manifests", "published")
_PUBLIC = (MANIFEST, RECORDS, EVENTS, RECORD)
# An absolute path, also after "local/". Whether it is one of this machine's, its first folder decides.
_PATH = re.compile(r"(?:(?<![\w:/.}])|(?<=local/))/([\w.-]+)/[^\s\"\\]+|(?<!\w)[A-Z]:\\\\[^\s\"]+")
# A portability probe's payload holds an invented path, and so does each reading of it.
_PAYLOAD = re.compile(r'\s*"(?:payload|text)": ')
_USUAL_FOLDERS = ("home", "Users", "root", "tmp", "mnt", "Volumes")


class Published(Schema):
    format_version: Literal[1] = 1
    folder: Path
    files: tuple[str, ...]
    checklist: tuple[Item, ...]
    # Of a folder of runs, which has no checklist of its own: each run's, by its subfolder.
    checklists: Omitted[dict[str, tuple[Item, ...]]] = None


def publish(
    folder: str | Path,
    to: str | Path | None = None,
    *,
    conflict_of_interest: str | None = None,
    transcripts: bool = False,
    allow_paths: bool = False,
    public: str | Iterable[str] = (),
) -> Published:
    """Copies to `to`, or else to ./manifests/published/DATE-NAME. The source is not changed.

    A folder of runs keeps its layout, and nothing is written unless all of them pass.
    """
    secrets.watch_environment()
    source, statement = run_folder(folder), scrub(conflict_of_interest or "").strip()
    within, public = results_under(source), [public] if isinstance(public, str) else list(public)
    manifests = {path.relative_to(source): _checked(path, public) for path in within or [source]}
    times = [time for each in manifests.values() if (time := getattr(each, "started_at", None))]
    name = re.sub(r"[^\w.-]+", "-", source.resolve().name)
    target = Path(to) if to else PUBLISHED / f"{min(times).date() if times else date.today()}-{name}"
    if contents(target):
        raise occupied(target)
    for place, manifest in manifests.items():
        if not statement and not _has_statement(source / place, manifest):
            remedy = 'Give --conflict-of-interest, saying who ran it and their ties to the system, or "None."'
            raise BadInputError(source / place, "it has no conflict-of-interest statement", remedy)
    try:
        with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
            copy = Path(scratch, "copy")
            for place, manifest in manifests.items():
                manifests[place] = _copy(source / place, copy / place, manifest, statement, transcripts)
            files = sorted(path.relative_to(copy) for path in copy.rglob("*") if path.is_file())
            for file in files:
                _scan(copy / file, source / file, allow_paths)
            shutil.copytree(copy, target, dirs_exist_ok=True)
    except OSError as error:
        raise BadInputError(target, f"cannot be written: {error}", "Choose another `--to`.") from None
    if any(file.name == TRANSCRIPTS for file in files):
        log.warning("The transcripts hold the dataset's text, under its licence. LoCoMo's is CC BY-NC 4.0.")
    checklists = _checklists(target, manifests)
    return Published(
        folder=target,
        files=tuple(map(str, files)),
        checklist=checklists.get(".", ()),
        checklists=checklists if within else None,
    )


def _checked(folder: Path, public: Collection[str]) -> Schema:
    manifest = verified(folder)
    if not getattr(manifest, "complete", True):
        raise BadInputError(folder, "the run is incomplete", "Run its command again to finish it.")
    _check_disclosed(folder, manifest, public)
    return manifest


def _check_disclosed(folder: Path, manifest: Schema, public: Collection[str]) -> None:
    """Format 1 stored more as text than the operator was asked about, and its gradings inherit that."""
    stored = manifest.model_dump(mode="json", by_alias=False)
    system = stored.get("system") or {}
    models = [stored.get("reader"), *stored.get("judges", ()), system.get("model"), system.get("embedder")]
    texts = {**system.get("options", {}), ENDPOINT: [model["endpoint"] for model in filter(None, models)]}
    for key in sorted(texts.keys() - {key.partition(".")[0] for key in (*public, *system.get("public", ()))}):
        if each_string(texts[key], lambda text: "" if looks_secret(text) else text) != texts[key]:
            remedy = f"Run again, which withholds it, or give --public {key} if it is no secret."
            raise BadInputError(folder / MANIFEST, f"`{key}` holds what looks like a secret", remedy)


def _has_statement(folder: Path, manifest: Schema) -> bool:
    if (layout := layout_of(folder)).declare:
        return is_declared(vars(manifest)["conflict_of_interest"])
    return all(_has_statement(part, verified(part)) for part in layout.parts(folder, manifest))


def _copy(source: Path, copy: Path, manifest: Schema, statement: str, transcripts: bool) -> Schema:
    """A statement given now goes into the copy's own records, and its manifest is scored from them anew."""
    copy.mkdir(parents=True)
    with_text = transcripts and has_transcripts(source) and all(stored_rows(source))
    for name in (*_PUBLIC, *[TRANSCRIPTS] * with_text):
        if (source / name).is_file():
            shutil.copyfile(source / name, copy / name)
    layout = layout_of(source)
    for part in layout.parts(source, manifest):
        _copy(part, copy / part.name, verified(part), statement, transcripts)
    if statement and layout.declare:
        layout.declare(copy, statement)
    return write_manifest(copy, layout.recompute(copy))


def _scan(copy: Path, original: Path, allow_paths: bool) -> None:
    with copy.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            place = f"{original}, line {number}"
            if secrets.holds_a_secret(line):
                remedy = "Nothing was published. Change that key, and run again with it in a variable."
                raise BadInputError(place, "it holds what looks like a secret", remedy)
            if not allow_paths and (path := _local_path(copy.name, line)):
                remedy = "Run again with a relative path or env:NAME, or give --allow-paths."
                raise BadInputError(place, f"it holds the local path {brief(path)}", remedy)


def _local_path(file: str, line: str) -> str | None:
    # A dataset may speak of any path, so of a transcript only the system's error is looked at.
    if file == TRANSCRIPTS and line.strip():
        line = json.loads(line).get("error", "")
    elif file == RECORD and _PAYLOAD.match(line):
        return None
    return next((path.group() for path in _PATH.finditer(line) if _is_local(path)), None)


def _is_local(path: re.Match[str]) -> bool:
    return path[1] is None or path[1] in _USUAL_FOLDERS or Path("/", path[1][:200]).is_dir()


def _checklists(target: Path, manifests: Mapping[Path, Schema]) -> dict[str, tuple[Item, ...]]:
    runs = {
        place: Entrant.of("this", manifest, read_records(target / place))
        for place, manifest in manifests.items()
        if isinstance(manifest, Manifest) and kind_of(manifest) is Kind.RUN
    }
    baselines = [*_baselines(target)] if runs else []
    return {
        place.as_posix(): checklist(
            run.manifest, [other.manifest for other in baselines if not protocol_differences(run, other)]
        )
        for place, run in runs.items()
    }


def _baselines(target: Path) -> Iterator[Entrant]:
    """Those published with it or beside it, by themselves or in a head-to-head."""
    target = target.resolve()
    for folder in {*results_under(target), *results_under(target.parent, depth=2)}:
        with suppress(CrossjudgeError, AttributeError):
            if (read_manifest(folder).get("system") or {}).get("name") in BASELINES:
                yield Entrant.of("other", verified_run(folder), read_records(folder))
