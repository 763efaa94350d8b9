"""The Memory that follows a mapping, over whatever carries its calls."""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from crossjudge.adapters.passages import spoken
from crossjudge.adapters.protocol import Export, Grant, Hit, Query, ReadDeniedError, Scope, Session, read_hit
from crossjudge.adapters.remote.mapping import replies
from crossjudge.adapters.remote.mapping.ids import Ids
from crossjudge.adapters.remote.mapping.replies import AbsentError, DeniedError, ReplyError
from crossjudge.adapters.remote.mapping.steps import Change, Mapping, Polled, Read, Search, Step
from crossjudge.adapters.remote.placeholders import filled, filled_text, names_in, strings_in, time_values


class Mapped(ABC):
    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._jobs: list[Any] = []
        self._sent: dict[bytes, str] = {}
        self._opened = False
        # What `_connect` opens, for `close` to close.
        self._stack = ExitStack()

    @abstractmethod
    def _connect(self, values: dict[str, Any]) -> None: ...

    @abstractmethod
    def _send(self, name: str, step: Step, values: dict[str, Any]) -> Any:
        """The reply as JSON, or as text where it is none."""

    def open(self, scope: Scope) -> None:
        if scope.lasting and not self._mapping.lasting:
            raise NotImplementedError("the mapping says that nothing outlives the server's process")
        self._scope, self._ids = scope, Ids.of(scope.folder, scope.namespace)
        self._store = {"namespace": scope.namespace, "folder": str(scope.folder)}
        self._connect(self._store)
        if (step := self._mapping.open) and not self._ids.reopened:
            reply = self._poll("open", step, {})
            for name, field in step.keep.items():
                self._ids.kept[name] = replies.required(f"open.keep.{name}", field, reply)
        self._opened = True
        self._remember()

    def add(self, session: Session) -> None:
        step = self._mapping.add
        minted = self._ids.sessions.setdefault(session.id, [])
        for source, values in self._parts(session):
            reply = self._change("add", step, values)
            for id in replies.identifiers(replies.required("add.ids", step.ids, reply) if step.ids else None):
                minted.append(id)
                self._ids.sources.setdefault(str(id), []).append(source)
            self._note_verbatim([step.params, step.body, step.arguments], values, source)
        self._remember()

    def settle(self) -> None:
        if step := self._mapping.settle:
            jobs, self._jobs = self._jobs, []
            for values in [{"job": job} for job in jobs] if "job" in step.names else [{}]:
                self._poll("settle", step, values)
        time.sleep(self._mapping.settle_seconds)

    def search(self, query: Query) -> list[Hit]:
        step: Search = self._step("search")
        reply = self._call("search", step, _values_of(query))
        if step.empty is not None and reply in (step.empty, [step.empty]):
            return []
        found = replies.required("search.hits", step.hits, reply, list | str if step.split else list)
        if isinstance(found, str):
            found = [part for part in found.split(step.split) if part.strip()]
        return [self._hit(step, item) for item in found]

    def answer(self, query: Query) -> str:
        step = self._step("answer")
        return str(
            replies.required("answer.text", step.text, self._call("answer", step, _values_of(query)), str)
        )

    def close(self) -> None:
        try:
            if self._opened and self._mapping.close and not self._scope.lasting:
                self._call("close", self._mapping.close)
        finally:
            self._stack.close()

    def get(self, id: str, owner: str | None = None, token: str | None = None) -> str | None:
        ids = Ids.of(self._scope.folder, owner) if owner else self._ids
        values = {"owner": owner or self._scope.namespace, "token": token or ""}
        return self._read("get", ids.of_session(id), values)

    def erase(self, id: str) -> None:
        for each in self._ids.of_session(id):
            self._change("erase", self._step("erase"), {"id": each})

    def share(self, id: str, recipient: str) -> Grant:
        step, token = self._step("share"), None
        for each in self._ids.of_session(id):
            reply = self._call("share", step, {"id": each, "recipient": recipient})
            token = str(replies.required("share.token", step.token, reply)) if step.token else None
        return Grant(token)

    def revoke(self, id: str, recipient: str) -> None:
        for each in self._ids.of_session(id):
            self._change("revoke", self._step("revoke"), {"id": each, "recipient": recipient})

    def export(self) -> Export:
        step = self._step("export")
        found = replies.required("export.text", step.text, self._call("export", step))
        text = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)
        return Export(step.format, step.documentation, text)

    def inventory(self) -> list[str]:
        return self._ids.as_sessions(self._listed("inventory"))

    def files(self) -> list[Path]:
        in_the_folder = ["{folder}"] if "folder" in names_in(self._mapping.connection()) else []
        files = in_the_folder if self._mapping.files is None else self._mapping.files
        return [Path(filled_text(file, self._store)).expanduser().absolute() for file in files]

    def stored_key(self, id: str) -> str | None:
        return self._read("stored_key", self._ids.of_session(id)[:1], {})

    def anomalies(self) -> list[str]:
        return list(map(str, self._listed("anomalies")))

    def _parts(self, session: Session) -> Iterator[tuple[str, dict[str, Any]]]:
        """The source and the placeholders of each call that a session takes. Blank turns are left out."""
        shared = {"session_id": session.id, **time_values(session.time)}
        said = [turn for turn in session.turns if turn.text.strip()]
        turns = [
            shared | {"turn_id": turn.id, "role": turn.role, "speaker": turn.speaker, "text": turn.text}
            for turn in said
        ]
        if self._mapping.add.each == "turn":
            yield from ((values["turn_id"], values) for values in turns)
        elif turns:
            for values in turns if "turns" in self._mapping.add.names else ():
                self._note_verbatim(self._mapping.add.turn, values, values["turn_id"])
            shaped = [filled(self._mapping.add.turn, self._values(values)) for values in turns]
            yield session.id, shared | {"text": "\n".join(map(spoken, said)), "turns": shaped}

    def _note_verbatim(self, template: Any, values: dict[str, Any], source: str) -> None:
        if self._mapping.search and self._mapping.search.verbatim:
            for text in (text for text in strings_in(template) if "text" in names_in(text)):
                self._sent.setdefault(_digest(filled_text(text, self._values(values))), source)

    def _hit(self, step: Search, item: Any) -> Hit:
        text = replies.required("search.text", step.text, item, str)
        named = map(str, replies.identifiers(replies.optional(step.sources, item)))
        sources = [source for id in named for source in self._ids.sources.get(id, [id])]
        return read_hit(
            {
                "text": text,
                "sources": self._sent.get(_digest(text)) if step.verbatim else list(dict.fromkeys(sources)),
                "time": replies.as_time(replies.optional(step.time, item)),
                "score": replies.optional(step.score, item),
            }
        )

    def _poll(self, name: str, step: Polled, values: dict[str, Any]) -> Any:
        """It is the harness's `--system-timeout` that ends a wait in vain."""
        reply = self._call(name, step, values)
        while step.until and not replies.required(f"{name}.until", step.until, reply, bool):
            time.sleep(step.every)
            reply = self._call(name, step, values)
        return reply

    def _read(self, name: str, ids: Iterable[Any], values: dict[str, Any]) -> str | None:
        step: Read = self._step(name)
        texts = []
        for id in ids:
            try:
                reply = self._call(name, step, values | {"id": id})
            except AbsentError:
                continue
            except DeniedError as error:
                raise ReadDeniedError(str(error)) from None
            texts.append(replies.required(f"{name}.text", step.text, reply, str))
        return "\n".join(texts) if texts else None

    def _listed(self, name: str) -> list[Any]:
        step = self._step(name)
        return list(replies.required(f"{name}.items", step.items, self._call(name, step), list))

    def _change(self, name: str, step: Change, values: dict[str, Any]) -> Any:
        reply = self._call(name, step, values)
        if step.job:
            self._jobs += replies.identifiers(replies.required(f"{name}.job", step.job, reply))
        return reply

    def _call(self, name: str, step: Step, values: dict[str, Any] | None = None) -> Any:
        try:
            reply, refusal = self._send(name, step, self._values(values or {})), None
        except ReplyError as error:
            reply, refusal = error.reply, error
        if isinstance(step, Read):
            if replies.holds(step.denied, reply):
                raise DeniedError(name, "was denied", reply)
            if replies.holds(step.absent, reply):
                raise AbsentError(name, "found nothing", reply)
        if refusal or replies.holds(step.failed, reply):
            raise refusal or ReplyError(name, "failed", reply)
        return reply

    def _values(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._store | self._ids.kept | values

    def _step(self, name: str) -> Any:
        if (step := getattr(self._mapping, name)) is None:
            raise NotImplementedError(f"the mapping has no `{name}`")
        return step

    def _remember(self) -> None:
        if self._scope.lasting:
            self._ids.save()


def _values_of(query: Query) -> dict[str, Any]:
    return {
        "query": query.text,
        "k": query.k,
        "context_tokens": query.context_tokens,
        **time_values(query.time),
    }


def _digest(text: str) -> bytes:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).digest()
