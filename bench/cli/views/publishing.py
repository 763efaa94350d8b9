"""What was published, and its checklist."""

from crossjudge.bench.api.publish import Published
from crossjudge.bench.cli.terminal import say


def show_published(published: Published) -> None:
    say(f"Published to {published.folder}: {', '.join(published.files)}", "bold")
    for item in published.checklist:
        say(
            f"  met      {item.name}" if item.met else f"  missing  {item.name}. {item.detail}",
            "" if item.met else "yellow",
        )
