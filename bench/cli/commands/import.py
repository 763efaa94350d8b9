"""crossjudge import"""

import shlex
from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand(
    "import",
    "import conversations.json --questions questions.csv --out mine.json",
    "import tickets.csv --column user=customer_email --out mine.json",
    "import logs/ --writer openai/WRITER --max-cost 2 --out mine.json",
)
@click.argument("logs", metavar="LOG...", type=options.PATH, nargs=-1, required=True)
@click.option("--out", type=options.PATH, required=True, metavar="FILE", help="A .json or .jsonl file.")
@options.column("text, role, conversation, user, time or id")
@click.option(
    "--questions", type=options.PATH, metavar="FILE", help="Your own questions, as CSV, JSON or JSON Lines."
)
@click.option(
    "--writer", metavar="MODEL", help="A model that writes questions, with gold answers and evidence."
)
@click.option(
    "--count", type=int, default=200, metavar="N", help="Questions to ask the writer for.  [default: 200]"
)
@click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="MODEL",
    help="Checks each written question.  [default: the writer]",
)
@click.option(
    "--reader",
    metavar="MODEL",
    help="Guesses with no history; what it gets right is dropped.  [default: the writer]",
)
@click.option("--plan", is_flag=True, help="Show the price. Write nothing, and make no paid call.")
@options.stacked(options.SPENDING, options.CONFIG)
def command(output: Output, logs: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Turn conversation logs into a dataset.

    A LOG is a file or a folder: messages, requests with their responses, Langfuse's traces, OpenTelemetry's
    spans, the transcripts of Claude Code or Codex, ChatGPT's or Claude's export (or its zips), or CSV.
    """
    from crossjudge.bench.datasets.logs.logs import ColumnsNeededError, as_flags
    from crossjudge.bench.reports.imports import import_blocks

    try:
        imported = bench.import_logs(logs, out, progress=output.progress, **settings)
    except ColumnsNeededError as error:
        place, cause, remedy = error.args
        # A flag replaces the config's columns, so the command names all of them.
        whole = shlex.join(
            ["crossjudge", "import", *map(str, logs), *_other_flags(), *as_flags(error.columns)]
        )
        findings = remedy.rpartition("\n")[0]
        raise ColumnsNeededError(place, cause, f"{findings}\nFor the likeliest reading:\n  {whole}") from None
    output.show(imported, *import_blocks(imported, out))


def _other_flags() -> list[str]:
    """Returns the flags that this command was given, apart from `--column`."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        was_typed = context.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
        if isinstance(option, click.Option) and was_typed and option.name != "columns":
            given = context.params[str(option.name)]
            for value in given if option.multiple else [given]:
                words += [option.opts[0]] if option.is_flag else [option.opts[0], str(value)]
    return words
