"""`copier`: one scripted model for every competitor, which turns each message into a fact, word for word.

It judges nothing: it never merges, updates, dates or drops a fact. What is lost is therefore the doing of
the adapter or the system, and a score reached with it is no accuracy.
"""

import json
import re
import zlib

from support.server import Said, error

MODELS = {"system_model": "openai/copier", "system_embedder": "openai/hashed-words"}
MODEL_FLAGS = ["--system-model", MODELS["system_model"], "--system-embedder", MODELS["system_embedder"]]
_LINE_START = r"^(?=(?:\[[^\]\n]*\] )?[\w ]{1,30}: )"


def copier(seen):
    """A script for ScriptedServer. The reader and the judges are left to `sensible`."""
    # A prompt that happens to be as long as a usual window is followed by a trial, which ends so too.
    if seen.model != "copier" or seen.prompt.endswith("Reply with OK."):
        return None
    tools = [tool["function"]["name"] for tool in seen.body.get("tools", ())]
    if "Memory" in tools:
        return _langmem(_asked(seen))
    if "sdk.create_events(" in seen.prompt:
        return _openviking(seen.prompt)
    schema = seen.body.get("response_format", {}).get("json_schema", {}).get("name")
    for mark, reply in _REPLIES.items():
        if mark == schema or (" " in mark and mark in seen.prompt):
            return json.dumps(reply(_asked(seen)))
    return error(400, "unknown_request", f"copier does not know this request ({schema}): {seen.prompt[:200]}")


def _asked(seen):
    return [message["content"] for message in seen.body["messages"] if message["role"] == "user"][-1]


def _between(text, start, end):
    return text.rpartition(start)[2].rpartition(end)[0]


def _messages(text, start=_LINE_START):
    """A message may have several lines, so they are told apart by how each begins."""
    return [part.removesuffix("\n") for part in re.split(start, text, flags=re.MULTILINE) if part.strip()]


def _entities(message):
    """The speaker, and a node that stands for this message alone, so that no two facts are rivals."""
    speaker = re.sub(r"^\[.*?\] ", "", message).partition(": ")[0]
    return speaker[:30], f"remark {zlib.crc32(message.encode()):08x}"


def _mem0(asked):
    said = _between(asked, "## New Messages\n", "\n\n## Observation Date")
    return {"memory": [{"text": text} for text in _messages(said, r"^(?:user|assistant): ")]}


def _langmem(asked):
    said = re.search(r"<session_[\w-]+>\n(.*)\n</session_", asked, re.DOTALL)[1]
    said = re.sub(r"\n*=+ \w+ Message =+\n\n", "\n", said)
    functions = [{"name": "Memory", "arguments": json.dumps({"content": text})} for text in _messages(said)]
    calls = [{"id": f"call_{at}", "type": "function", "function": one} for at, one in enumerate(functions)]
    return Said(finish="tool_calls", message={"tool_calls": calls})


def _openviking(prompt):
    """It asks for a program, whose every call here files one message as an event."""
    said = _between(prompt, "not today.\n\n", "\n\nAfter exploring, analyze")
    _, *parts = re.split(r"^\[(\d+)\]\[\w+\]\[\w+\]: ", said, flags=re.MULTILINE)
    calls = [
        f"sdk.create_events(event_name={_entities(text)[1].replace(' ', '_')!r}, goal='',"
        f" summary={text.strip()!r}, ranges={number!r})"
        for number, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    return "\n".join([*calls, "sdk.commit()"])


def _graphiti_entities(asked):
    names = _entities(_between(asked, "<CURRENT MESSAGE>\n", "\n</CURRENT MESSAGE>"))
    return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}


def _graphiti_edges(asked):
    message = _between(asked, "<CURRENT_MESSAGE>\n", "\n</CURRENT_MESSAGE>")
    ends = dict(zip(("source_entity_name", "target_entity_name"), _entities(message), strict=True))
    return {"edges": [{**ends, "relation_type": "SAID", "fact": message}]}


def _graphiti_resolutions(asked):
    entities = json.loads(_between(asked, "<ENTITIES>\n", "\n</ENTITIES>"))
    new = [{"id": one["id"], "name": one["name"], "duplicate_candidate_id": -1} for one in entities]
    return {"entity_resolutions": new}


def _hindsight_facts(asked):
    unknown = dict.fromkeys(("when", "where", "who", "why"), "N/A")
    said = _messages(asked.partition("\nContent:\n")[2])
    return {"facts": [{"what": text, **unknown, "fact_type": "world"} for text in said]}


def _hindsight_observations(asked):
    facts = re.findall(
        r"^\[(F\d+)\] (.*?) \((?:occurred_start|mentioned_at)=", asked, re.MULTILINE | re.DOTALL
    )
    kept = {"about": "", "kind": "lasting", "existing": [], "adds": "yes"}
    return {"facts": [{"fact_id": id, **kept, "new": [text]} for id, text in facts]}


def _cognee_graph(asked):
    nodes, edges = {}, []
    for message in _messages(asked):
        speaker, remark = _entities(message)
        nodes[speaker] = {"id": speaker, "name": speaker, "type": "Person", "description": speaker}
        nodes[remark] = {"id": remark, "name": remark, "type": "Remark", "description": message}
        ends = {"source_node_id": speaker, "target_node_id": remark}
        edges.append({**ends, "relationship_name": "said", "description": message})
    return {"nodes": list(nodes.values()), "edges": edges}


# By the name of the reply's schema, or by words that only that request has.
_REPLIES = {
    "## Recently Extracted Memories\n": _mem0,
    "ExtractedEntities": _graphiti_entities,
    "ExtractedEdges": _graphiti_edges,
    "NodeResolutions": _graphiti_resolutions,
    "EdgeDuplicate": lambda _: {"duplicate_facts": [], "contradicted_facts": []},
    "EdgeTimestamps": lambda _: {"valid_at": None, "invalid_at": None},
    "SummarizedEntities": lambda _: {"summaries": []},
    "\nEvent Date: ": _hindsight_facts,
    "You keep a long-term memory.": _hindsight_observations,
    '"title": "_DedupDecision"': lambda _: {"action": "keep"},
    "KnowledgeGraph": _cognee_graph,
    '"title": "KnowledgeGraph"': _cognee_graph,
    "SummarizedContent": lambda asked: {"summary": asked},
    '"title": "SummarizedContent"': lambda asked: {"summary": asked},
}
