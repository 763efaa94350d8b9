"""The decision to stop a run, as when its system is getting nowhere, and the reason that it gives."""

from collections.abc import Sequence

from crossjudge.manifests.schemas.entries import Entry, Found, Postponed

_HISTORIES, _QUESTIONS = 3, 10


class Stopping:
    """It is shown every entry of the journal, those of earlier attempts too."""

    def __init__(self) -> None:
        # Why no further request is sent, once that is so.
        self.reason: str | None = None
        # Why the first piece of work was left for a resume. That alone stops nothing.
        self.why_pending: str | None = None
        # The system's traceback, where its failures stopped the run.
        self.traceback: str | None = None
        self._failed_histories: set[str] = set()
        self._failed_questions = 0
        self._at_first, self._has_answered = True, False
        self._postponed: set[str] = set()
        self._streak = 0

    @property
    def blame(self) -> int:
        """Orders runs by how much they have to say of a stop: a reason, or only pending work, or nothing."""
        return 2 if self.reason else int(bool(self.why_pending))

    def halt(self, reason: str | None) -> None:
        """Stops the run, if there is a reason. The first one stands."""
        self.reason = self.reason or reason

    def left_pending(self, why: str) -> None:
        self.why_pending = self.why_pending or why

    def note(self, entries: Sequence[Entry], may_stop: bool) -> None:
        """Takes in one line of the journal, and stops the run if it `may_stop` and that line is cause to."""
        for entry in entries:
            if (reason := self._reason_in(entry)) and may_stop and not self.reason:
                self.reason, self.traceback = reason, entry.traceback if isinstance(entry, Found) else None

    def _reason_in(self, entry: Entry) -> str | None:
        """Gives each reason only once, so that the same command then goes on."""
        match entry:
            # Once its queue has been seen to end, a slow service may as well be sent every history.
            case Postponed(queued=True) if self._has_answered:
                pass
            # A history that was postponed before comes first in a resume, and must not hold up the others.
            case Postponed() if entry.history not in self._postponed:
                self._postponed.add(entry.history)
                self._streak += 1
                if self._streak % _HISTORIES == 0:
                    return entry.why
            case Found() if not entry.record.failure:
                self._at_first, self._has_answered, self._streak = False, True, 0
            case Found() if self._at_first:
                return self._after_a_failure(entry)
        return None

    def _after_a_failure(self, found: Found) -> str | None:
        self._failed_histories.add(found.record.history)
        self._failed_questions += 1
        if len(self._failed_histories) < _HISTORIES or self._failed_questions < _QUESTIONS:
            return None
        self._at_first = False
        return (
            f"the system failed every question so far, in {len(self._failed_histories)} histories "
            f"({found.transcript.error}). They stay failed, so run a mended system into a new folder"
        )
