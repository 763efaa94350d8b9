"""Logs in each layout, and the `import` command as a user runs it."""

import json
import shlex
import subprocess
import sys

from crossjudge import bench


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def at(minute):
    return f"2025-03-03T{9 + minute // 60:02}:{minute % 60:02}:00Z"


def sessions_in(dataset):
    """Returns each session as its user, its day and its texts."""
    return [
        (history["id"], session["time"][:10], [turn["text"] for turn in session["turns"]])
        for history in json.loads(dataset.read_text(encoding="utf-8"))
        for session in history["sessions"]
    ]


def imported(folder, log, **options):
    """Imports a text, or a list of records as JSON Lines. Returns the sessions and the result."""
    (folder / "log").write_text(log if isinstance(log, str) else as_lines(*log), encoding="utf-8")
    (folder / "out.json").unlink(missing_ok=True)
    result = bench.import_logs(folder / "log", folder / "out.json", **options)
    return sessions_in(folder / "out.json"), result


def texts_of(folder, log, **options):
    return [texts for _, _, texts in imported(folder, log, **options)[0]]


def run_as_printed(command, folder):
    program, *words = shlex.split(command)
    assert program == "crossjudge"
    code = "from crossjudge.bench.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *words], cwd=folder, capture_output=True, text=True)


def claude_code_line(name, parent, role, content, **more):
    line = {"uuid": name, "parentUuid": parent, "isSidechain": False, "sessionId": "s", "timestamp": at(0)}
    return line | {"type": role, "message": said(role, content), **more}


def codex_item(role, *texts):
    content = [{"type": "input_text" if role == "user" else "output_text", "text": text} for text in texts]
    return {"timestamp": at(0), "type": "response_item", "payload": said(role, content, type="message")}


def codex_event(kind, **payload):
    return {"timestamp": at(0), "type": "event_msg", "payload": {"type": kind, **payload}}


def codex_header(name, **more):
    return {"timestamp": at(0), "type": "session_meta", "payload": {"id": name, **more}}


def completion(text, **more):
    return {"choices": [{"index": 0, "message": said("assistant", text, **more)}]}


def trace(minute, given, returned, **more):
    ids = {"id": f"t{minute}", "name": "chat", "userId": "ana", "sessionId": "s"}
    return ids | {"timestamp": at(minute), "input": given, "output": returned, "tags": [], **more}


def observation(minute, name, kind, given, returned, **more):
    step = {"id": name, "traceId": f"t{minute}", "type": kind, "startTime": at(minute)}
    return step | {"input": given, "output": returned, **more}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [*map(any_value, value)]}}
    return {"stringValue": value}


def key_values(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(minute, attributes, name="a", **more):
    ids = {"traceId": f"t{minute}", "spanId": f"{name}{minute}"}
    start = str((1740992400 + 60 * minute) * 10**9)
    return ids | {"startTimeUnixNano": start, "attributes": key_values(attributes), **more}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [*spans]}]}]}


def in_parts(messages):
    return [
        {"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]} for each in messages
    ]
