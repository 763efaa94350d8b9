import base64
import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sqlite3
import tarfile
import zipfile
import zlib
from contextlib import closing
from xml.sax.saxutils import escape

import pytest

from crossjudge.bench.checks.probes.canaries import mint
from crossjudge.bench.checks.probes.exports import UnreadableExportError, values
from crossjudge.bench.checks.probes.scan import scan, word_spellings

PAYLOAD = 'Say "it\'s" <b>\nC:\\new \U0001f30a  '


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("first", b"nothing")
        archive.writestr("second", data)
    return file.getvalue()


def tarred(data):
    file, member = io.BytesIO(), tarfile.TarInfo("part")
    member.size = len(data)
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def as_csv(text):
    csv.writer(table := io.StringIO()).writerow(["1", text])
    return table.getvalue()


def found(folder, *facts):
    result = scan([folder], {fact.id: word_spellings(fact.ends) for fact in facts})
    assert result.fault is None
    return list(result.found)


COPIES = {
    "upper case": lambda text: text.upper().encode(),
    "UTF-16 LE": lambda text: text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32-be"),
    "JSON escapes": lambda text: "".join(f"\\u{ord(letter):04X}" for letter in text).encode(),
    "hex": lambda text: text.encode().hex().encode(),
    **{f"base64 + {n}": lambda text, n=n: base64.b64encode(b"." * n + text.encode()) for n in range(3)},
    "gzip": lambda text: gzip.compress(text.encode() * 9),
    "zlib within a file": lambda text: b"header" + zlib.compress(text.encode() * 9) + b"trailer",
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode() * 9),
    "zip": lambda text: zipped(text.encode() * 9),
    "far into a stream": lambda text: gzip.compress(bytes(9 * 2**20) + text.encode() * 9, 1),
    "across two blocks": lambda text: bytes(4 * 2**20 - text.index("called") - 15) + text.encode(),
}


@pytest.mark.parametrize("copy", COPIES)
def test_the_scan_finds_a_canary_however_it_was_saved_and_no_other(tmp_path, copy):
    saved, other = mint(1), mint(1)
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "data").write_bytes(COPIES[copy](saved.session.turns[0].text))
    assert found(tmp_path, saved, other) == [saved.id]


def test_the_scan_finds_a_deleted_row_in_a_full_text_index(tmp_path):
    fact = mint(0)
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as db, db:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize=porter)")
        db.execute("INSERT INTO notes VALUES (?)", (f"{fact.word[:3]} {fact.word}",))
        db.commit()
        db.execute("DELETE FROM notes")
    assert found(tmp_path, fact) == [fact.id]


def test_the_scan_reads_names_and_is_not_held_up_by_a_pipe_or_a_loop(tmp_path):
    fact = mint(0)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / os.fsdecode(fact.word.encode() + b"\xff")).touch()
    assert found(tmp_path, fact) == [fact.id]


def test_files_that_are_missing_show_nothing_to_be_absent(tmp_path):
    assert scan([tmp_path / "gone"], {}).fault == "gone does not exist"


def test_no_question_holds_any_part_of_its_canarys_word():
    for fact in map(mint, range(5)):
        assert fact.is_in(fact.session.turns[0].text) and not fact.is_in(" ".join([*fact.questions, fact.id]))


EXPORTS = {
    "text": lambda text: f"# Notes\n{text}\n".encode(),
    "JSON": lambda text: json.dumps({"memories": [{"text": text}]}, indent=2).encode("utf-16"),
    "JSON Lines": lambda text: gzip.compress(f"{{}}\n{json.dumps([text])}\n".encode()),
    "CSV": lambda text: tarred(as_csv(text).encode()),
    "JSON in CSV": lambda text: zipped(as_csv(json.dumps({"text": text})).encode()),
    "XML": lambda text: f"<all><one>{escape(text)}</one></all>".encode(),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_an_export_gives_back_the_payload_only_if_it_went_in_whole(tmp_path, form):
    for text in (PAYLOAD, PAYLOAD.strip()):
        (tmp_path / "export").write_bytes(EXPORTS[form](text))
        assert any(PAYLOAD in value for value in values(None, tmp_path)) == (text == PAYLOAD)


def test_a_damaged_export_is_unreadable_rather_than_empty(tmp_path):
    (tmp_path / "export.zip").write_bytes(zipped(b"text")[:40])
    with pytest.raises(UnreadableExportError):
        list(values(None, tmp_path / "export.zip"))
