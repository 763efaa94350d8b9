"""Any other system: a command, an HTTP service or an MCP server."""

from crossjudge.adapters.hosting.system import System


def _remote(name: str, target: str, summary: str, *needs: str) -> System:
    return System(name, f"{__name__}.{target}", summary, unmetered=True, needs=needs)


SYSTEMS = (
    _remote(
        "command",
        "command:Command",
        "A program in any language that speaks JSON Lines",
        "--option command=...",
    ),
    _remote("http", "http:Http", "An HTTP service, mapped by a config", "--config with its mapping"),
    _remote(
        "mcp", "mcp:Mcp", "An MCP server, mapped by a config", "--config with its mapping", "the `mcp` extra"
    ),
)
