"""Each turn is the words of the person whom it is given to, once and in its place."""

import json

import pytest

from crossjudge import bench
from crossjudge.manifests.errors import UnnamedColumnsError
from support.logs import (
    as_lines,
    at,
    claude_code_line,
    codex_header,
    codex_item,
    completion,
    imported,
    said,
    sessions_in,
    texts_of,
    trace,
)

ASKED = [said("system", "Be kind"), said("user", "I am Ana")]
GREETED = [said("user", "Hello"), said("assistant", "Hi")]


def by_user(folder, *rows):
    return {user: texts for user, _, texts in imported(folder, "\n".join(rows))[0]}


def test_a_strangers_row_does_not_join_the_user_above_it(tmp_path):
    rows = ("user,role,text", "ana,user,A", "ana,assistant,a", ",user,G", ",assistant,g", "bo,user,B")
    assert by_user(tmp_path, *rows) == {"ana": ["A", "a"], "logs": ["G", "g"], "bo": ["B"]}


def test_a_user_who_is_named_once_has_the_rows_below(tmp_path):
    rows = ("user,role,text", "ana,user,A", ",assistant,a", ",user,A2", "bo,user,B", ",user,B2")
    assert by_user(tmp_path, *rows) == {"ana": ["A", "a", "A2"], "bo": ["B", "B2"]}


@pytest.mark.parametrize(
    ("first", "users"),
    [("ana", {"ana": ["A", "a"], "bo": ["b"]}), ("bot", {"ana": ["A", "a", "b"]})],
)
def test_a_message_to_a_user_who_never_wrote_is_theirs(tmp_path, first, users):
    assert (
        by_user(tmp_path, "user,role,text", "ana,user,A", f"{first},assistant,a", "bo,assistant,b") == users
    )


@pytest.mark.parametrize("within_a_day", [1, -1])
def test_a_table_with_its_newest_row_first_keeps_each_reply_after_its_prompt(tmp_path, within_a_day):
    days = (
        ["bo,user,B,2025-03-01", ",assistant,b,2025-03-01"],
        ["ana,user,A,2025-01-01", ",assistant,a,2025-01-01"],
    )
    rows = [row for day in days for row in day[::within_a_day]]
    assert by_user(tmp_path, "user,role,text,date", *rows) == {"ana": ["A", "a"], "bo": ["B", "b"]}


def test_users_who_are_named_in_another_field_do_not_become_one(tmp_path):
    users = ({"user_id": "ana"}, {"email": "bo@example.org"}, {"email": "cy@example.org"})
    with pytest.raises(UnnamedColumnsError, match="user=email"):
        imported(tmp_path, [{"messages": GREETED} | user for user in users])


@pytest.mark.parametrize("ids", [{}, {"session_id": "s"}])
def test_undated_requests_with_the_newest_first_give_each_turn_once(tmp_path, ids):
    turns = [said(("user", "assistant")[n % 2], f"turn {n}") for n in range(6)]
    log = [{"messages": turns[:n], "response": completion(f"turn {n}"), **ids} for n in (5, 3, 1)]
    assert texts_of(tmp_path, log) == [[turn["content"] for turn in turns]]


@pytest.mark.parametrize(
    "stream",
    [
        'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\ndata: [DONE]\n',
        'event: message_start\ndata: {"type": "message_start"}\n',
        [{"object": "chat.completion.chunk", "choices": [{"delta": {"content": "Hi"}}]}],
    ],
)
def test_a_stream_of_events_is_counted_and_is_no_turn(tmp_path, stream):
    later = [*ASKED, said("assistant", "Hi"), said("user", "Bye")]
    log = [{"messages": ASKED, "response": stream}, {"messages": later, "response": "data: none"}]
    sessions, result = imported(tmp_path, log)
    assert sessions == [("logs", "undated", ["I am Ana", "Hi", "Bye", "data: none"])]
    assert result.left_out["replies that were logged as a stream of events"] == 1


@pytest.mark.parametrize(
    ("sent", "texts", "cut"),
    [
        (str(ASKED), ["I am Ana", "Hi"], 0),
        (json.dumps({"messages": ASKED})[:-9], ["Hi"], 1),
        ("{braces} are my words", ["{braces} are my words", "Hi"], 0),
    ],
)
def test_a_body_that_is_no_json_is_not_the_users_words(tmp_path, sent, texts, cut):
    sessions, result = imported(tmp_path, [{"request": sent, "response": "Hi"}])
    assert (sessions[0][2], result.left_out.get("requests or replies that were cut short", 0)) == (texts, cut)


def test_bedrocks_invocation_log_is_read(tmp_path):
    sent = {"inputContentType": "application/json", "inputBodyJson": {"messages": ASKED}}
    given = {"outputBodyJson": {"output": {"message": said("assistant", [{"text": "Hi"}])}}}
    assert texts_of(tmp_path, [{"input": sent, "output": given}]) == [["I am Ana", "Hi"]]


def test_a_note_beside_a_whole_conversation_is_no_reply(tmp_path):
    sessions, result = imported(tmp_path, [{"messages": GREETED, "output": "resolved"}])
    assert (sessions[0][2], result.unused_fields) == (["Hello", "Hi"], ["output"])


def test_messages_that_are_linked_as_claude_codes_are_still_messages(tmp_path):
    log = [GREETED[0] | {"uuid": "1", "parentUuid": None}, GREETED[1] | {"uuid": "2", "parentUuid": "1"}]
    assert texts_of(tmp_path, log) == [["Hello", "Hi"]]


def test_a_trace_may_name_its_user_by_any_documented_name(tmp_path):
    log = [trace(n, f"I am {user}", "Hi", userId=None, customer_id=user) for n, user in enumerate("ab")]
    assert [user for user, _, _ in imported(tmp_path, log)[0]] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "more", "kept"),
    [
        ("Implement the following plan: use Redis", {"planContent": "use Redis"}, []),
        ("Implement the following plan: use Redis", {}, ["Implement the following plan: use Redis"]),
        ("This session is being continued from a previous conversation. In short: x", {}, []),
        ('<agent-message from="x">Done</agent-message>', {}, []),
        ('<system-reminder id="1">Be brief</system-reminder id="1">Go on', {}, ["Go on"]),
        ("<user-memory-input>I like tabs</user-memory-input>", {}, ["I like tabs"]),
    ],
)
def test_claude_codes_own_text_is_not_the_users(tmp_path, text, more, kept):
    log = [claude_code_line("1", None, "user", text, **more), claude_code_line("2", "1", "assistant", "OK")]
    assert texts_of(tmp_path, log) == [[*kept, "OK"]]


@pytest.mark.parametrize(
    "note",
    [
        "<user_instructions>a</user_instructions>\n\n<environment_context>b</environment_context>",
        "Another language model started to solve this problem and produced a summary.",
    ],
)
def test_codexs_own_text_is_not_the_users(tmp_path, note):
    log = [codex_header("s"), codex_item("user", note), codex_item("user", "Hello")]
    assert texts_of(tmp_path, log) == [["Hello"]]


def test_cursors_transcript_gives_what_the_user_typed_on_its_day(tmp_path):
    def line(role, text):
        return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}

    stamp = "<timestamp>Tuesday, Mar 4, 2025, 1:11 AM (UTC+5:30)</timestamp>"
    asked = line("user", f"{stamp}<attached_files>code</attached_files>\n<user_query>\nFix it\n</user_query>")
    (tmp_path / "logs/subagents").mkdir(parents=True)
    (tmp_path / "logs/subagents/b.jsonl").write_text(as_lines(line("user", "<user_query>Look</user_query>")))
    replies = line("assistant", "[REDACTED]"), line("assistant", "Done\n\n[REDACTED]")
    (tmp_path / "logs/a.jsonl").write_text(as_lines(asked, *replies, {"type": "turn_ended"}))
    result = bench.import_logs(tmp_path / "logs", tmp_path / "out.json")
    assert sessions_in(tmp_path / "out.json") == [("logs", at(0)[:10], ["Fix it", "Done"])]
    assert result.left_out["messages of subagents"] == result.left_out["records that hold no message"] == 1


def test_a_tool_call_that_is_sent_again_with_its_arguments_reordered_is_kept_once(tmp_path):
    def call(**arguments):
        return said("assistant", [{"type": "tool_use", "name": "f", "input": arguments}])

    later = [*ASKED, call(a=2, b=1), said("tool", "5")]
    log = [{"messages": ASKED, "response": call(b=1, a=2)}, {"messages": later, "response": "Five"}]
    assert texts_of(tmp_path, log) == [["I am Ana", '[tool call: f {"b": 1, "a": 2}]', "5", "Five"]]


@pytest.mark.parametrize(
    ("time", "second", "texts"),
    [
        (at(5), "ana,1,user,Yes,{}\nana,1,assistant,Good,{}", ["Good"]),
        (at(0)[:10], "ana,1,user,Yes,{}\nana,1,assistant,Good,{}", ["Yes", "Good"]),
        (at(5), ",1,assistant,Good,{}", ["Good"]),
    ],
)
def test_a_conversation_that_two_files_share_has_one_user_and_each_turn_once(tmp_path, time, second, texts):
    header = "user,conversation,role,text,time\n"
    (tmp_path / "a.csv").write_text(f"{header}ana,1,user,Hello,{time}\nana,1,user,Yes,{time}")
    (tmp_path / "b.csv").write_text(header + second.replace("{}", time))
    bench.import_logs([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "out.json")
    day = time[:10]
    assert sessions_in(tmp_path / "out.json") == [("ana", day, ["Hello", "Yes"]), ("ana", day, texts)]
