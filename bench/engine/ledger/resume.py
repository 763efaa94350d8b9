"""Opening a run folder's ledger: a new one, or that of the same run to go on with."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.results.run import opening
from crossjudge.bench.results.verification import differences
from crossjudge.bench.settings import Settings
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import (
    EVENTS,
    JOURNAL,
    SYSTEM_LOG,
    as_line,
    claim,
    contents,
    occupied,
    unwritable,
)
from crossjudge.manifests.journal import Journal
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Reserved, Settled
from crossjudge.manifests.schemas.events import Call, Declared, Opened
from crossjudge.manifests.schemas.protocol import Protocol
from crossjudge.manifests.text import well_formed

# These say how a model is reached, not which model it is. A template is compared by its hash.
_MAY_CHANGE = re.compile(
    r"harnessVersion|prompts\..*\.template|(reader|judges\[\d+\]|system\.(model|embedder))\.(endpoint|keyVariable)"
)
log = logging.getLogger("crossjudge")


@contextmanager
def open_ledger(folder: Path, protocol: Protocol, settings: Settings, audited: int) -> Iterator[LocalLedger]:
    path = folder / JOURNAL
    with claim(folder, marks=[JOURNAL]), closing(_open_journal(path, protocol)) as journal:
        ledger = LocalLedger(journal, path, settings, len(protocol.judges), audited)
        if next(iter(journal), None) is None:
            ledger.write([opening(protocol)])
        if (
            statement := well_formed(settings.conflict_of_interest or "").strip()
        ) and statement != ledger.statement:
            ledger.write([Declared(statement=statement)])
        if settings.max_cost is not None and ledger.cap.unpriced:
            cause = "earlier calls of this run had no price, so no cap can be held"
            raise BadInputError("--max-cost", cause, "Resume without it, or run into a new folder.")
        yield ledger


def _open_journal(path: Path, protocol: Protocol) -> Journal:
    try:
        # An empty file could be anyone's, so then what lies beside it has to be a run's.
        beside = set(contents(path.parent)) - {JOURNAL, SYSTEM_LOG}
        if beside and EVENTS not in beside and not path.stat().st_size:
            raise occupied(path.parent)
        journal = Journal(path)
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        changes = _changes(journal, protocol)
        if changes and _has_results(journal):
            remedy = "Give the same options to resume it, or choose another folder."
            raise BadInputError(path.parent, f"it holds another run: {'; '.join(changes[:3])}", remedy)
    except BaseException:
        journal.close()
        raise
    if not changes:
        return journal
    # It got no further than a wrong model name, say, and the mended command may have the folder.
    journal.close()
    path.unlink()
    return Journal(path)


def _changes(journal: Journal, protocol: Protocol) -> list[str]:
    opened = next((entries[0] for _, entries in journal), None)
    if not isinstance(opened, Opened):
        return []
    changes = []
    for where, before, now in differences(
        json.loads(as_line(opened.protocol)), json.loads(as_line(protocol))
    ):
        if not _MAY_CHANGE.fullmatch(where):
            changes.append(f"{where} was {before} and is now {now}")
        elif where.endswith("endpoint"):
            log.warning("%s was %s and is now %s. The manifest names the first.", where, before, now)
    return changes


def _has_results(journal: Journal) -> bool:
    entries = (entry for _, line in journal for entry in line)
    return any(
        entry.stage is not Stage.PREFLIGHT
        if isinstance(entry, Call)
        else not isinstance(entry, Opened | Declared | Reserved | Settled)
        for entry in entries
    )
