"""A memory server on the official MCP SDK: on stdio, or with `http` on a port that it prints."""

import re
import socket
import sys
import uuid

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("notes", version="0.3", log_level="ERROR")
users = {}


class Note(BaseModel):
    id: str
    text: str
    day: int


def words(text):
    return set(re.findall(r"\w+", text.lower()))


@server.tool()
def remember(user: str, text: str, day: int) -> Note:
    note = Note(id=str(uuid.uuid4()), text=text, day=day)
    users.setdefault(user, {})[note.id] = note
    return note


@server.tool()
def recall(user: str, question: str, limit: int = 10) -> list[Note]:
    shared = {id: len(words(note.text) & words(question)) for id, note in users.get(user, {}).items()}
    return [users[user][id] for id in sorted(filter(shared.get, shared), key=shared.get, reverse=True)][
        :limit
    ]


@server.tool()
def reply(user: str, question: str) -> str:
    return recall(user, question)[0].text


@server.tool()
def read(user: str, id: str) -> Note:
    if id not in users.get(user, {}):
        raise ToolError("no such note")
    return users[user][id]


@server.tool()
def forget(user: str, id: str) -> None:
    del users[user][id]


if sys.argv[1:] == ["http"]:
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listening])
else:
    server.run()
