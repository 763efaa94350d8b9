"""Conversation logs become a dataset, and nothing is dropped or dated without a word."""

import io
import json
import zipfile

import pytest
from click.testing import CliRunner

from crossjudge import bench
from crossjudge.bench.cli.main import crossjudge
from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.datasets.filler import Filler
from crossjudge.bench.datasets.resize import resized
from crossjudge.manifests.errors import BadInputError

FACT, REPLY = "My ferret is called Biscuit.", "A fine name."
MARCH_3 = 1740994200
QUESTIONS = "question,answer,evidence\nWhat is the ferret called?,Biscuit,ferret is called\n"


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def node(parent, role, *parts, time=MARCH_3, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": content, "create_time": time, **more},
    }


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


PAIR = [said("user", FACT), said("assistant", REPLY)]
OPENAI = [
    said("developer", "Be brief."),
    said("user", [{"type": "text", "text": FACT}, {"type": "image_url", "image_url": {"url": "data:,"}}]),
    said("assistant", None, tool_calls=[{"function": {"name": "note", "arguments": '{"pet": 1}'}}]),
    said("tool", "saved", tool_call_id="1"),
    said("assistant", ""),
    said("critic", "Too short."),
    said("assistant", [{"type": "hologram"}, {"type": "text", "text": REPLY}]),
]
ANTHROPIC = {
    "system": "Be brief.",
    "messages": [
        said("user", FACT),
        said(
            "assistant",
            [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "name": "note", "input": {"pet": 1}},
            ],
        ),
        said(
            "user",
            [{"type": "tool_result", "content": [{"type": "text", "text": "saved"}, {"type": "image"}]}],
        ),
        said("assistant", [{"type": "text", "text": REPLY}]),
    ],
}
CHATGPT = {
    "id": "pets",
    "current_node": "f",
    "mapping": {
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "", time=None),
        "old": node("a", "user", "My ferret is called Waffle."),
        "f": node("e", "assistant", REPLY),
        "b": node("a", "user", {"content_type": "image_asset_pointer"}, FACT, kind="multimodal_text"),
        "c": node("b", "assistant", kind="thoughts"),
        "d": node("c", "assistant", '{"pet": 1}', recipient="note"),
        "e": node("d", "tool", "saved"),
    },
}
CLAUDE = {
    "uuid": "pets",
    "account": {"uuid": "ana"},
    "created_at": "2025-03-03T09:30:00Z",
    "chat_messages": [
        {
            "uuid": "a",
            "sender": "human",
            "text": FACT,
            "content": [],
            "attachments": [{"file_name": "vet.txt"}],
        },
        {"uuid": "old", "parent_message_uuid": "a", "sender": "assistant", "text": "Waffle?"},
        {
            "uuid": "b",
            "parent_message_uuid": "a",
            "sender": "assistant",
            "text": "Hm. A fine name.",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "name": "note", "input": {"pet": 1}},
                {"type": "tool_result", "content": [{"type": "text", "text": "saved"}]},
                {"type": "text", "text": REPLY},
            ],
        },
    ],
}
TURNS = [
    ("user", FACT),
    ("assistant", '[tool call: note {"pet": 1}]'),
    ("tool", "saved"),
    ("assistant", REPLY),
]
CSV = f"""Conversation ID;Timestamp;Role;Message
pets;2025-03-03 09:33;bot;{REPLY}
pets;2025-03-03 09:30;customer;{FACT}
pets;2025-03-03 09:31;bot;"[tool call: note {{""pet"": 1}}]"
pets;2025-03-03 09:32;tool;saved
"""
BRANCHES = "messages on abandoned branches"
LAYOUTS = {
    "openai": (
        json.dumps(OPENAI),
        "undated",
        {
            "system prompts": 1,
            "images": 1,
            "empty messages": 1,
            "messages of the unknown role 'critic'": 1,
            "parts of the unknown type 'hologram'": 1,
        },
    ),
    "anthropic": (json.dumps(ANTHROPIC), "undated", {"system prompts": 1, "thinking blocks": 1, "images": 1}),
    "chatgpt": (
        json.dumps([CHATGPT]),
        "2025-03-03T09:30:00",
        {"system prompts": 1, "images": 1, "thinking blocks": 1, BRANCHES: 1},
    ),
    "claude": (
        json.dumps([CLAUDE]),
        "2025-03-03T09:30:00",
        {"attached files": 1, "thinking blocks": 1, BRANCHES: 1},
    ),
    "csv": (CSV, "2025-03-03T09:30:00", {}),
}


@pytest.fixture
def imported(tmp_path):
    def do(log, questions=None):
        (tmp_path / "log").write_text(log, encoding="utf-8")
        if questions:
            (tmp_path / "questions").write_text(questions, encoding="utf-8")
        result = bench.import_logs(
            tmp_path / "log", tmp_path / "out.json", questions=questions and tmp_path / "questions"
        )
        return result, json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))

    return do


@pytest.mark.parametrize(("log", "time", "left_out"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_each_layout_gives_the_same_turns_and_goes_to_a_report(imported, tmp_path, log, time, left_out):
    result, [history] = imported(log, QUESTIONS)
    [session] = history["sessions"]
    assert [(turn["speaker"], turn["text"]) for turn in session["turns"]] == TURNS
    assert (session["time"], result.left_out) == (time, left_out)
    assert history["questions"][0]["evidence"] == [session["turns"][0]["id"]]
    assert bench.run(tmp_path / "out.json", tmp_path / "run", system="window").complete
    assert "Biscuit" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    [context] = json.loads((tmp_path / "run/transcripts.jsonl").read_text(encoding="utf-8"))["context"]
    assert context.startswith(f"[{time[:7]}") and "1970" not in context


@pytest.mark.parametrize(
    ("log", "sizes"),
    [
        (as_lines(PAIR, PAIR[:1]), [2, 1]),
        (json.dumps([PAIR, PAIR[:1]]), [2, 1]),
        (as_lines({"messages": PAIR}, {"messages": PAIR[:1]}), [2, 1]),
        (json.dumps({"conversations": [{"messages": PAIR}]}), [2]),
        (as_lines(*PAIR), [2]),
        (as_lines(*(turn | {"session_id": n} for turn in PAIR for n in (1, 2))), [2, 2]),
        # A log of requests, each of which repeats the last, and a conversation that is given twice.
        (as_lines(PAIR[:1], PAIR, PAIR), [2]),
    ],
)
def test_each_conversation_is_one_session(imported, log, sizes):
    assert [len(session["turns"]) for session in imported(log)[1][0]["sessions"]] == sizes


def test_what_is_said_on_a_later_day_is_a_session_of_that_day(imported):
    times = ["2025-03-03 23:50", "2025-03-04 00:10", "2025-04-01 08:00"]
    _, [history] = imported(as_lines(*(said("user", time, timestamp=time) for time in times)))
    assert [(s["time"][:10], len(s["turns"])) for s in history["sessions"]] == [
        ("2025-03-03", 2),
        ("2025-04-01", 1),
    ]


def test_each_user_has_a_history_and_a_question_finds_its_own(imported):
    log = f"user,chat_id,role,text\nana,1,user,{FACT}\n,1,ai,{REPLY}\nbo,1,user,I row.\nbot,1,bot,Good.\n"
    _, histories = imported(log, QUESTIONS)
    sizes = [(each["id"], len(each["sessions"][0]["turns"]), len(each["questions"])) for each in histories]
    assert sizes == [("ana", 2, 1), ("bo", 2, 0)]
    with pytest.raises(BadInputError, match="not clear whom"):
        imported(log, "question,answer\nWho?,Ana\n")


def test_users_whose_names_look_alike_are_kept_apart_with_a_warning(imported, caplog):
    assert imported("user,role,text\nana,user,Hi.\nANA,user,Hello.\n")[0].histories == 2
    assert "'ana' and 'ANA'" in caplog.text


def test_an_export_is_read_from_its_zip_and_from_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations-000.json", json.dumps([CHATGPT]))
        archive.writestr("user.json", "{}")
        archive.extractall(tmp_path / "export")
    one, other = (
        bench.import_logs(tmp_path / name, tmp_path / "out.jsonl") for name in ("export.zip", "export")
    )
    assert one == other and (one.turns, one.left_out["other files"]) == (4, 1)


def test_an_undated_history_stays_undated_and_in_order_when_it_is_resized(imported, tmp_path):
    imported(as_lines(*([said("user", text)] for text in ("One.", FACT, "Three."))), QUESTIONS)
    [case] = load_dataset(tmp_path / "out.json").cases()
    record = resized(case, 1, Filler(tmp_path / "out.json", 0), 0)
    assert {each["time"] for each in (*record["sessions"], *record["questions"])} == {"undated"}
    assert [session["turns"][0]["text"] for session in record["sessions"]] == ["One.", FACT, "Three."]


@pytest.mark.parametrize(
    ("log", "questions", "cause"),
    [
        ('{"title": "Notes"}', None, "not a conversation or message"),
        ('{"questions": [{"question": "Who is it?", "answer": "Ana"}]}', None, "not a conversation"),
        (as_lines(said("system", "Be brief.")), None, "no message to import .*system prompts: 1"),
        ("role,text,date\nuser,Hi,03/04/2025\n", None, "day first or month first"),
        (json.dumps(CHATGPT | {"current_node": None}), None, "has branches"),
        (json.dumps({"current_node": "a", "mapping": {"a": node("a", "user", "Hi")}}), None, "own ancestor"),
        (as_lines(*PAIR), "question,answer,evidence\nWho?,Ana,not said\n", "line 2: 'not said' is not an id"),
        (as_lines(*PAIR), "question,answer,evidence\nWho?,Ana,e\n", "could be any of"),
        (as_lines(*PAIR), "question,answer\nWho?,\n", "`answer` is missing"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused(imported, tmp_path, log, questions, cause):
    with pytest.raises(BadInputError, match=cause):
        imported(log, questions)
    assert not (tmp_path / "out.json").exists()


def test_a_file_is_replaced_only_where_nothing_is_lost(imported):
    imported(as_lines(*PAIR))
    _, [history] = imported(as_lines(*PAIR), 'question,answer,evidence\nWho?,Ana,"c1:1, c1:2"\n')
    assert history["questions"][0]["evidence"] == ["c1:1", "c1:2"]
    for log, questions in ((as_lines(*PAIR), None), (as_lines(*OPENAI), QUESTIONS)):
        with pytest.raises(BadInputError, match="would lose"):
            imported(log, questions)


def test_the_command_says_what_it_left_out_and_how_to_add_questions(tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(OPENAI))
    done = CliRunner().invoke(
        crossjudge, ["import", str(tmp_path / "log.json"), "--out", str(tmp_path / "o.json")]
    )
    assert all(
        words in done.output for words in ("images: 1", "with no date", "--questions FILE", "--writer")
    )


def sessions_of(tmp_path, text):
    (tmp_path / "log.json").write_text(text)
    result = bench.import_logs(tmp_path / "log.json", tmp_path / "out.json")
    histories = json.loads((tmp_path / "out.json").read_text())
    sessions = [(history["id"], session) for history in histories for session in history["sessions"]]
    return [
        (user, each["time"][:10], [turn["text"] for turn in each["turns"]]) for user, each in sessions
    ], result


def test_the_items_of_a_response_are_read_and_a_providers_own_tools_counted(tmp_path):
    output = [
        {"type": "web_search_call", "status": "completed"},
        {"type": "mcp_call", "name": "note", "arguments": "{}", "output": "saved"},
        said("assistant", [{"type": "output_text", "text": REPLY}], type="message"),
    ]
    found, result = sessions_of(
        tmp_path, json.dumps({"created_at": MARCH_3, "input": FACT, "output": output})
    )
    assert found == [("logs", "2025-03-03", [FACT, "[tool call: note {}]", "saved", REPLY])]
    assert result.left_out == {"steps of a provider's own tools, such as web search": 1}


def test_conversations_keep_the_user_and_the_time_of_the_record_that_holds_them(tmp_path):
    users = [
        {"user_id": "ana", "conversations": [{"messages": PAIR}]},
        {"user_id": "bo", "time": MARCH_3, "conversations": PAIR},
    ]
    found, _ = sessions_of(tmp_path, json.dumps(users))
    assert found == [("ana", "undated", [FACT, REPLY]), ("bo", "2025-03-03", [FACT, REPLY])]


@pytest.mark.parametrize("around", ["Here it is:\n```json\n%s\n```\n", "// saved by hand\n%s"])
def test_json_is_read_in_a_fence_and_under_a_comment(tmp_path, around):
    assert sessions_of(tmp_path, around % json.dumps(PAIR))[0] == [("logs", "undated", [FACT, REPLY])]


@pytest.mark.parametrize("time", [MARCH_3 * 1000 + 0.5, MARCH_3 * 10**6, MARCH_3 * 10**9])
def test_a_unix_time_is_read_in_any_unit(tmp_path, time):
    assert sessions_of(tmp_path, json.dumps([said("user", FACT, ts=time)]))[0][0][1] == "2025-03-03"


@pytest.mark.parametrize(("time", "cause"), [(45658.5, "serial date"), (202503030930, "several meanings")])
def test_a_number_with_two_readings_is_no_time(tmp_path, time, cause):
    with pytest.raises(BadInputError, match=cause):
        sessions_of(tmp_path, json.dumps([said("user", FACT, time=time)]))


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_an_export_is_read_from_a_zip_of_zips_and_from_its_parts(tmp_path):
    parts = {
        "Conversations-0001.zip": zipped(**{"conversations-000.json": json.dumps([CHATGPT])}),
        "conversations-001.zip": zipped(**{"conversations.json": json.dumps([CLAUDE])}),
        "Files-0001.zip": zipped(**{"notes.json": json.dumps(PAIR)}),
        "index.json": b'{"data_files": [{"export_url": "gone"}]}',
    }
    (tmp_path / "whole.zip").write_bytes(zipped(**parts))
    with zipfile.ZipFile(tmp_path / "whole.zip") as archive:
        archive.extractall(tmp_path / "parts")
    for logs in (tmp_path / "whole.zip", tmp_path / "parts", [tmp_path / "parts" / name for name in parts]):
        result = bench.import_logs(logs, tmp_path / "out.json")
        assert (result.turns, result.left_out["other files"]) == (8, 2)


def test_a_bad_conversation_or_a_stray_file_is_counted_and_stops_nothing(tmp_path, caplog):
    (tmp_path / "log.json").write_text(json.dumps([CHATGPT | {"current_node": "gone"}, None, CHATGPT]))
    strays = {
        "users.json": '[{"role": "admin", "name": "Ana"}]',
        "torn.json": '{"a": ',
        "sums.csv": "a,b\n1,2\n",
    }
    for name, text in strays.items():
        (tmp_path / name).write_text(text)
    result = bench.import_logs(tmp_path, tmp_path / "out.json")
    counts = {"conversations that cannot be read": 1, "records that hold no message": 1, "other files": 3}
    assert (result.turns, result.left_out) == (4, LAYOUTS["chatgpt"][2] | counts)
    assert "'gone', is not in it" in caplog.text


def test_a_log_that_is_cut_short_is_no_stray_file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(PAIR))
    (tmp_path / "b.json").write_text(json.dumps([CHATGPT, CHATGPT])[:-50])
    with pytest.raises(BadInputError, match="cut short"):
        bench.import_logs(tmp_path, tmp_path / "out.json")


def test_a_voice_note_is_kept_and_a_citation_mark_is_not(tmp_path):
    note = {"sender": "human", "content": [{"type": "voice_note", "title": "Pets", "text": FACT}]}
    cited = 'Try \ue200entity\ue202["city","Bergen",0]\ue201.'
    cited += " \ue200cite\ue202turn0search1\ue201 It rains【3†source】."
    log = [{"chat_messages": [note]}, {"mapping": {"a": node(None, "assistant", cited)}}]
    assert [texts for _, _, texts in sessions_of(tmp_path, json.dumps(log))[0]] == [
        [FACT],
        ["Try Bergen. It rains."],
    ]


def test_a_role_is_read_as_people_type_it(tmp_path):
    assert sessions_of(tmp_path, "role,text\nUser:,One\n\uff22\uff2f\uff34,Two\n")[0][0][2] == ["One", "Two"]
