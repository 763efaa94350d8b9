"""Requests, traces and coding agents' transcripts, in the shapes that their makers write."""

import csv
import io
import json

import pytest

from crossjudge import bench
from support import logs
from support.logs import as_lines, at, completion, imported, observation, said, texts_of, trace
from support.logs import claude_code_line as line

TALK = ["I row.", "Good.", "I ski.", "Fine."]
ROW, GOOD, SKI = said("user", TALK[0]), said("assistant", TALK[1]), said("user", TALK[2])
CALLS = [(0, [ROW], "Good."), (1, [ROW, GOOD, SKI], "Fine.")]


def request(sent, reply, **more):
    return {"messages": sent, "response": reply and completion(reply), **more}


def test_interleaved_requests_with_no_ids_are_told_apart_by_their_history(tmp_path):
    hi, hello = said("user", "Hi."), said("assistant", "Hello.")
    first = [request([hi], "Hello.", ts=at(minute)) for minute in (0, 1)]
    later = [request([hi, hello, ROW], "Good.", ts=at(2)), request([hi, hello, SKI], "Fine.", ts=at(3))]
    assert sorted(texts_of(tmp_path, first + later)) == [
        ["Hi.", "Hello.", *TALK[:2]],
        ["Hi.", "Hello.", *TALK[2:]],
    ]


def test_a_stock_reply_does_not_join_two_conversations(tmp_path):
    thanks = [said("user", "Thanks."), said("assistant", "Welcome.")]
    log = [request([ROW, GOOD, thanks[0]], "Welcome."), request([SKI, GOOD, *thanks, ROW], "Fine.")]
    assert [len(texts) for texts in texts_of(tmp_path, log)] == [4, 6]


@pytest.mark.parametrize(
    ("calls", "texts"),
    [
        # A failed call, an edit, a worked example, a template, a reply in its request, and a real repeat.
        ([([ROW], None), ([ROW], "Good."), ([ROW, GOOD, SKI], "Fine.")], TALK),
        (
            [([ROW], "Good."), ([ROW, GOOD, said("user", "I sky.")], "What?"), ([ROW, GOOD, SKI], "Fine.")],
            TALK,
        ),
        ([([ROW, GOOD, SKI], "Fine."), ([ROW, GOOD, said("user", "Hi.")], "Ho.")], [*TALK, "Hi.", "Ho."]),
        (
            [([said("user", "Notes. I row.")], "Good."), ([ROW, GOOD, SKI], "Fine.")],
            ["Notes. I row.", *TALK[1:]],
        ),
        ([([ROW, GOOD], "Good."), ([ROW, GOOD, SKI, said("assistant", "Fine.")], "Fine.")], TALK),
        ([([ROW], "Good."), ([ROW], "Good.")], TALK[:2] * 2),
    ],
)
def test_a_conversation_is_rebuilt_from_its_requests(tmp_path, calls, texts):
    assert texts_of(tmp_path, [request(*call, session_id="s") for call in calls]) == [texts]


def test_a_tool_that_gives_one_result_twice_has_both_kept(tmp_path):
    calls = [[{"function": {"name": name, "arguments": "{}"}}] for name in "ab"]
    sent, log = [ROW], []
    for call in calls:
        log.append({"messages": sent, "response": completion(None, tool_calls=call)})
        sent = [*sent, said("assistant", None, tool_calls=call), said("tool", "ok")]
    steps = ["[tool call: a {}]", "ok", "[tool call: b {}]", "ok"]
    assert texts_of(tmp_path, [*log, request(sent, "Good.")]) == [["I row.", *steps, "Good."]]


def response(name, text):
    return {
        "id": name,
        "output": [said("assistant", [{"type": "output_text", "text": text}], type="message")],
    }


def langfuse_table():
    writer = csv.DictWriter(text := io.StringIO(), [*trace(0, "", "")])
    writer.writeheader()
    writer.writerows(trace(n, json.dumps(sent[-1]["content"]), json.dumps(reply)) for n, sent, reply in CALLS)
    return text.getvalue()


def events(sent, reply):
    yield from ((f"gen_ai.{each['role']}.message", {"content": each["content"]}) for each in sent)
    yield "gen_ai.choice", {"message": {"content": reply}}


def log_records(minute, sent, reply):
    ids = {"traceId": f"t{minute}", "spanId": f"a{minute}"}
    records = [ids | {"eventName": name, "body": logs.any_value(body)} for name, body in events(sent, reply)]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def gen_ai(sent, reply):
    return {
        "gen_ai.input.messages": json.dumps(logs.in_parts(sent)),
        "gen_ai.output.messages": json.dumps(logs.in_parts([said("assistant", reply)])),
    }


ANA = {"user.id": "ana", "session.id": "s"}
SHAPES = {
    "responses that name the one before": [
        {"request": {"input": "I row.", "user": "ana"}, "response": response("r1", "Good.")},
        {
            "request": {"input": "I ski.", "user": "ana", "previous_response_id": "r1"},
            "response": response("r2", "Fine."),
        },
    ],
    "a batch's two files": [
        *({"custom_id": n, "body": {"messages": sent, "user": "ana"}} for n, sent, _ in CALLS),
        *({"custom_id": n, "response": {"body": completion(reply)}, "error": None} for n, _, reply in CALLS),
    ],
    "anthropic's bodies as text": [
        {
            "request": json.dumps({"system": "Be brief.", "messages": sent, "metadata": {"user_id": "ana"}}),
            "response": json.dumps(said("assistant", [{"type": "text", "text": reply}], type="message")),
        }
        for _, sent, reply in CALLS
    ],
    "langfuse's table": langfuse_table(),
    "langfuse's overlapping pages": [
        {"data": [trace(*call) for call in CALLS[:size][::-1]]} for size in (2, 1)
    ],
    "langfuse's session": [{"id": "s", "traces": [trace(*call, sessionId=None) for call in CALLS]}],
    "langfuse's downloads, with input only in a generation": [
        {
            "trace": trace(n, None, None),
            "observations": [observation(n, "g", "GENERATION", {"messages": sent}, reply)],
        }
        for n, sent, reply in CALLS
    ],
    "langfuse's observations": [
        step | {"user_id": "ana", "session_id": "s"}
        for n, sent, reply in CALLS
        for step in (
            observation(n, "g", "GENERATION", "A template.", reply, parentObservationId="root"),
            observation(n, "tool", "TOOL", "A query.", "A result.", parentObservationId="root"),
            observation(n, "root", "SPAN", sent[-1]["content"], None),
        )
    ],
    "a graph's whole state": [
        trace(n, {"messages": sent[-1:]}, {"messages": [*sent, {"type": "ai", "content": reply}]})
        for n, sent, reply in CALLS
    ],
    "an agent's span around a model's": [
        logs.otlp(
            logs.span(n, gen_ai([said("user", "A template.")], reply), "b", parentSpanId=f"a{n}"),
            logs.span(n, ANA | gen_ai(sent[-1:], reply)),
        )
        for n, sent, reply in CALLS
    ],
    "events of a span": [
        logs.otlp(
            logs.span(
                n, ANA, events=[{"name": e, "attributes": logs.key_values(b)} for e, b in events(*call)]
            )
        )
        for n, *call in CALLS
    ],
    "events as log records": [
        record for call in CALLS for record in (log_records(*call), logs.otlp(logs.span(call[0], ANA)))
    ],
    "printed spans": [
        {
            "context": {"trace_id": n, "span_id": n},
            "start_time": at(n),
            "attributes": ANA | gen_ai(sent, reply),
        }
        for n, sent, reply in CALLS
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_conversation(tmp_path, shape):
    assert [(user, texts) for user, _, texts in imported(tmp_path, SHAPES[shape])[0]] == [("ana", TALK)]


def test_claude_code_branches_for_parallel_tools_and_compaction_and_abandons_nothing(tmp_path):
    def call(name):
        return [{"type": "tool_use", "name": name}]

    def result(text):
        return [{"type": "tool_result", "content": text}]

    log = [
        {"type": "file-history-snapshot"},
        line("1", None, "user", "<system-reminder>Be tidy.</system-reminder>\nI row."),
        line("2", "1", "assistant", call("a")),
        line("3", "2", "assistant", call("b")),
        line("4", "2", "user", result("one")),
        line("5", "3", "user", result("two")),
        line("6", "5", "attachment", None, attachment={"type": "queued_command", "prompt": "I ski."}),
        line("7", "6", "user", "[Request interrupted by user]"),
        line("8", None, "system", None, logicalParentUuid="7"),
        line("9", "8", "user", "The user rows.", isCompactSummary=True),
        line("10", "9", "user", "<local-command-stdout>Compacted.</local-command-stdout>"),
        line("11", "10", "user", "<command-name>/note</command-name> <command-args>I swim.</command-args>"),
        line("12", "11", "assistant", "No credit.", isApiErrorMessage=True),
    ]
    tools = ["[tool call: a]", "[tool call: b]", "one", "two"]
    assert texts_of(tmp_path, log) == [["I row.", *tools, "I ski.", "/note I swim."]]


def test_a_resumed_session_and_a_torn_line_double_and_lose_nothing(tmp_path):
    first = [line("1", None, "user", "I row."), line("2", "1", "assistant", "Good.")]
    later = [each | {"sessionId": "later"} for each in (*first, line("3", "2", "user", "I ski."))]
    (tmp_path / "a.jsonl").write_text(as_lines(*first) + '{"uuid": "cut')
    (tmp_path / "b.jsonl").write_text(as_lines(*later[:2]) + '{"uuid": \n' + as_lines(later[2]))
    result = bench.import_logs(tmp_path, tmp_path / "out.json")
    assert [texts for _, _, texts in logs.sessions_in(tmp_path / "out.json")] == [TALK[:2], TALK[2:3]]
    assert result.left_out == {"damaged lines": 2, "repeated messages": 2}


def test_codex_keeps_what_the_user_typed_and_did_not_take_back(tmp_path):
    typed = "<my_notes>I ski.</my_notes>"
    start = [
        logs.codex_item("user", "# AGENTS.md instructions for shop\n<INSTRUCTIONS>Be tidy.</INSTRUCTIONS>"),
        logs.codex_item("user", "# Context from my IDE setup:\nshop.py\n## My request for Codex:\nI row."),
        logs.codex_item("assistant", "Good."),
    ]
    rest = [
        *(logs.codex_item("user", "I sky."), logs.codex_item("assistant", "What?")),
        logs.codex_event("thread_rolled_back", num_turns=1),
        *(logs.codex_item("user", typed), logs.codex_event("user_message", message=typed)),
    ]
    (tmp_path / "a.jsonl").write_text(as_lines(logs.codex_header("a"), *start, *rest))
    fork = [logs.codex_header("b", forked_from_id="a"), *start, logs.codex_item("user", "I swim.")]
    (tmp_path / "b.jsonl").write_text(as_lines(*fork))
    (tmp_path / "c.jsonl").write_text(as_lines(logs.codex_header("c", source={"subagent": "review"}), *rest))
    bench.import_logs(tmp_path, tmp_path / "out.json")
    assert [texts for _, _, texts in logs.sessions_in(tmp_path / "out.json")] == [
        [*TALK[:2], typed],
        ["I swim."],
    ]


def test_gemini_cli_keeps_its_tools_and_not_what_was_rewound(tmp_path):
    log = [
        {"sessionId": "s", "projectHash": "p"},
        {"id": "1", "type": "user", "content": "I sky."},
        {"$rewindTo": "1"},
        {"id": "2", "type": "user", "content": [{"text": "I ski."}]},
        {"id": "3", "type": "gemini", "content": "", "toolCalls": [{"name": "note", "result": "saved"}]},
    ]
    assert texts_of(tmp_path, log) == [["I ski.", "[tool call: note]", "saved"]]


def test_saved_conversations_that_name_their_model_are_not_taken_for_requests(tmp_path):
    log = [{"id": name, "model": "m", "messages": [ROW, GOOD, said("user", name)]} for name in "ab"]
    assert texts_of(tmp_path, log) == [[*TALK[:2], "a"], [*TALK[:2], "b"]]


def test_the_reply_to_an_image_is_kept(tmp_path):
    assert texts_of(tmp_path, [request([said("user", [{"type": "image_url"}])], "A ferret.")]) == [
        ["A ferret."]
    ]


def test_a_spans_tool_result_is_its_text(tmp_path):
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "saved"}]}
    attributes = {"gen_ai.input.messages": json.dumps([*logs.in_parts([ROW]), result])}
    assert texts_of(tmp_path, [logs.otlp(logs.span(0, attributes))]) == [["I row.", "saved"]]
