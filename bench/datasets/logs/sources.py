"""The texts of the logs that the user named: files, folders and the zip of an export."""

import codecs
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from crossjudge.bench.datasets.logs.conversation import LeftOut
from crossjudge.bench.files.text import EXPANSION_CHECKED_FROM, MAX_EXPANSION, TextFile
from crossjudge.manifests.errors import BadInputError

# A large export is split into conversations-000.json and on.
_OF_AN_EXPORT = re.compile(r"conversations(-\d+)?\.json")
_A_LOG = re.compile(r".*\.(?:(?:jsonl?|ndjson|[ct]sv)(?:\.gz)?|zip)", re.IGNORECASE)
_OTHER = "other files"

Source = tuple[Path, Iterable[str]]


def sources(path: Path, left_out: LeftOut, own: Collection[Path]) -> Iterator[Source]:
    """In a folder, the files that are this command's `own`, or inside one of them, are no logs."""
    if path.is_dir():
        for file in _in_folder(path, left_out, own):
            yield from sources(file, left_out, own)
    elif path.suffix.lower() == ".zip" and path.is_file():
        yield from _in_zip(path, left_out)
    else:
        yield path, TextFile(path)


def _in_folder(folder: Path, left_out: LeftOut, own: Collection[Path]) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"), key=_by_number)
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not any(map(file.resolve().is_relative_to, own))
    ]
    exports = {file.parent for file in files if _OF_AN_EXPORT.fullmatch(file.name)}
    logs = [
        file
        for file in files
        if (_A_LOG if exports.isdisjoint(file.parents) else _OF_AN_EXPORT).fullmatch(file.name)
    ]
    if not logs:
        raise BadInputError(folder, "there is no log in this folder", "Give JSON, JSON Lines or CSV files.")
    left_out[_OTHER] += len(files) - len(logs)
    return logs


def _by_number(path: Path) -> str:
    """Undated logs are in the order of their names, where day2 comes before day10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _in_zip(path: Path, left_out: LeftOut) -> Iterator[Source]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise _damaged(path, error) from None
    with archive:
        files = sorted((each for each in archive.infolist() if not each.is_dir()), key=lambda f: f.filename)
        logs = [each for each in files if _OF_AN_EXPORT.fullmatch(PurePosixPath(each.filename).name)]
        if not logs:
            raise BadInputError(path, "it holds no conversations.json", "Unpack it, and give the logs in it.")
        left_out[_OTHER] += len(files) - len(logs)
        for member in logs:
            if member.file_size > max(EXPANSION_CHECKED_FROM, MAX_EXPANSION * member.compress_size):
                cause = f"it expands to more than the limit of {MAX_EXPANSION} times its size"
                raise BadInputError(path, cause, "If you trust it, unpack it first.")
            yield path / member.filename.lstrip("/"), _unpacked(path, archive, member)


def _unpacked(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[str]:
    try:
        with archive.open(member) as file:
            yield from codecs.iterdecode(iter(lambda: file.read(2**20), b""), "utf-8-sig")
    # RuntimeError is for a password, or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, UnicodeError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> BadInputError:
    return BadInputError(path, f"this zip cannot be read ({error})", "Download it again, or unpack it first.")
