"""In every layout, the turns and the counted omissions add up to the messages."""

import csv
import io
import json
import random
from itertools import count

import pytest

from support import logs
from support.logs import at, said


class Talk:
    """Writes random messages, each with a text of its own, and remembers which must be kept."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count(1)
        self.kept, self.messages = [], 0

    def keep(self):
        self.kept.append(text := self.drop())
        return text

    def drop(self):
        self.messages += 1
        return f"Text {next(self.numbers)}."

    def maybe(self):
        return self.random.random() < 0.4

    def roles(self):
        return ["user", "assistant"] * self.random.randint(1, 6)

    def plain(self):
        for role in self.roles():
            if self.maybe():
                text = self.drop()
                yield self.random.choice([said("system", text), said("critic", text), said(role, " ")])
            yield said(role, self.keep())

    def calls(self):
        """Yields each request and its reply. A request repeats a window of the past, and may be retried."""
        past, window = [], self.random.choice([0, 2, 4, 100])
        for number in range(self.random.randint(2, 6)):
            prompt = said("user", self.keep())
            sent = (
                [said("system", "Be brief.")] * self.maybe() + (past[-window:] if window else []) + [prompt]
            )
            self.messages += len(sent) - 1
            if window and self.maybe():
                self.messages += len(sent)
                yield 2 * number, sent, self.drop()
            yield 2 * number + 1, sent, (reply := self.keep())
            past += [prompt, said("assistant", reply)]

    def shuffled(self, records):
        return self.random.sample(records, len(records))

    def tree(self):
        """Yields each message's id, its parent's, its role and its text. The last is on the kept branch."""
        parent = None
        for role in self.roles():
            if role == "user" and self.maybe():
                yield (text := self.drop()), parent, "user", text
                yield (reply := self.drop()), text, "assistant", reply
            yield (text := self.keep()), parent, role, text
            parent = text


def message_list(talk):
    return [{"messages": [*talk.plain()]}]


def message_lines(talk):
    return [*talk.plain()]


def table(talk):
    writer = csv.DictWriter(text := io.StringIO(), ["role", "content"])
    writer.writeheader()
    writer.writerows(talk.plain())
    return text.getvalue()


def chatgpt(talk):
    mapping = {
        name: {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}
        for name, parent, role, text in talk.tree()
    }
    return [{"mapping": mapping, "current_node": talk.kept[-1]}]


def claude(talk):
    rows = [
        {"uuid": n, "parent_message_uuid": p, "sender": role, "text": text}
        for n, p, role, text in talk.tree()
    ]
    return [{"chat_messages": rows}]


def claude_code(talk):
    lines = []
    for name, parent, role, text in talk.tree():
        if talk.maybe():
            flag = talk.random.choice(["isMeta", "isSidechain", "isCompactSummary"])
            lines.append(logs.claude_code_line(aside := talk.drop(), parent, "user", aside, **{flag: True}))
        lines.append(logs.claude_code_line(name, parent, role, text))
    return lines


def codex(talk):
    lines = [logs.codex_header("s")]
    for role in talk.roles():
        if talk.maybe():
            lines.append(logs.codex_item("user", f"<turn_aborted>{talk.drop()}</turn_aborted>"))
        lines.append(logs.codex_item(role, text := talk.keep()))
        lines.append(logs.codex_event("user_message" if role == "user" else "agent_message", message=text))
        talk.messages += 1
    return lines


def gemini(talk):
    lines = [{"sessionId": "s", "projectHash": "p"}]
    for role in talk.roles():
        if talk.maybe():
            lines.append({"id": (text := talk.drop()), "type": "info", "content": text})
        line = {"id": (text := talk.keep()), "type": "user" if role == "user" else "gemini", "content": text}
        lines += [line] * (times := talk.random.randint(1, 2))
        talk.messages += times - 1
    return lines


def requests(talk):
    forms = [
        lambda sent, reply: {"messages": sent, "response": logs.completion(reply)},
        lambda sent, reply: {"request": {"input": sent}, "response": {"output": [said("assistant", reply)]}},
        lambda sent, reply: {
            "request": {"messages": sent},
            "response": said("assistant", [{"type": "text", "text": reply}]),
        },
    ]
    form = talk.random.choice(forms)
    return talk.shuffled(
        [{"session_id": "s", "ts": at(n), **form(sent, reply)} for n, sent, reply in talk.calls()]
    )


def langfuse(talk):
    records = []
    for minute, sent, reply in talk.calls():
        records.append(logs.trace(minute, json.dumps(sent), said("assistant", reply)))
        if talk.maybe():
            records.append(logs.observation(minute, f"g{minute}", "GENERATION", talk.drop(), talk.drop()))
    return [{"data": talk.shuffled(records), "meta": {"page": 1}}]


def otel(talk):
    def whole(sent, reply):
        given = logs.in_parts([said("assistant", reply)])
        return {"gen_ai.input.messages": json.dumps(logs.in_parts(sent)), "gen_ai.output.messages": given}

    def numbered(sent, reply):
        pairs = {
            f"gen_ai.prompt.{n}.{key}": value for n, each in enumerate(sent) for key, value in each.items()
        }
        return pairs | {"gen_ai.completion.0.content": reply}

    form = talk.random.choice([whole, numbered])
    spans = [logs.span(n, {"session.id": "s", **form(sent, reply)}) for n, sent, reply in talk.calls()]
    return [logs.otlp(*talk.shuffled(spans))]


@pytest.mark.parametrize(
    "layout",
    [
        message_list,
        message_lines,
        table,
        chatgpt,
        claude,
        claude_code,
        codex,
        gemini,
        requests,
        langfuse,
        otel,
    ],
)
def test_each_message_is_a_turn_once_or_is_counted(tmp_path, layout):
    omitted = 0
    for seed in range(25):
        talk = Talk(seed)
        sessions, result = logs.imported(tmp_path, layout(talk))
        assert [texts for _, _, texts in sessions] == [talk.kept], seed
        assert result.turns + sum(result.left_out.values()) == talk.messages, seed
        omitted += sum(result.left_out.values())
    assert omitted > 25
