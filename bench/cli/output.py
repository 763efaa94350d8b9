"""What every command shares: its examples, `--json`, and where its progress and its result go.

The terminal's libraries are imported only once a command runs, so that `--help` stays quick.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crossjudge.manifests.errors import CrossjudgeError

if TYPE_CHECKING:
    from crossjudge.bench.reports.blocks import Block
    from crossjudge.manifests.schemas.base import Schema


class Output:
    def __init__(self, as_json: bool, stack: ExitStack) -> None:
        from crossjudge.bench.cli import terminal

        self.as_json, self._terminal = as_json, terminal
        stack.enter_context(terminal.warnings())
        self._bar = stack.enter_context(ExitStack())
        self.progress = self._bar.enter_context(terminal.progress())

    def show(self, result: "Schema", *blocks: "Block | str", folder: Path | None = None) -> None:
        """With no `blocks`, the result is a manifest, which may have been written to `folder`."""
        self._bar.close()
        self._terminal.print_result(result, self.as_json, blocks, folder)

    def note(self, message: str) -> None:
        self._terminal.note(message)


def subcommand(name: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Its function is given an Output first. A result that was cut short is shown too."""

    def make(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def carry_out(as_json: bool, **given: Any) -> None:
            with ExitStack() as stack:
                output = Output(as_json, stack)
                try:
                    function(output, **given)
                except CrossjudgeError as error:
                    if error.manifest:
                        # After SIGHUP there may be no terminal left.
                        with suppress(OSError):
                            output.show(error.manifest)
                    raise

        made = click.command(name, epilog=example(*examples))(carry_out)
        help = "Print the result alone, as JSON."
        return click.option("--json", "as_json", is_flag=True, callback=_json_wanted, help=help)(made)

    return make


def example(*commands: str) -> str:
    """A command's `epilog`."""
    return "\b\nExample:\n" + "\n".join(f"  crossjudge {command}" for command in commands)


def _json_wanted(context: click.Context, _option: click.Parameter, given: bool) -> bool:
    if given or not (config := context.params.get("config")):
        return given
    from crossjudge.bench.settings import wants_json

    return wants_json(config)
