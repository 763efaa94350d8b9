"""Any other system: a command, an HTTP service or an MCP server."""

from dataclasses import replace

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
    replace(
        _remote(
            "aml",
            "aml:Aml",
            "An entrant of the Agent Memory Leaderboard",
            "--option url=...",
            "--option api_key=env:NAME",
        ),
        caveat="written from an entrant's adapter; the contract has no deletion, so what a run adds stays",
    ),
)
