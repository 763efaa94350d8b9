"""The list of systems, and an install."""

import click

from crossjudge.bench.cli.terminal import say, table, text
from crossjudge.manifests.schemas.systems import Installation, ListedSystem, SystemList


def show_systems(found: SystemList) -> None:
    rows = [
        [
            system.name,
            text(system.state, "yellow" if system.state == "not installed" else "green"),
            "\n".join(f"{label}{value}" for label, value in _about(system) if value),
        ]
        for system in found.systems
    ]
    table(["System", "State", "About"], rows, left=(0, 1, 2))
    say()
    say("Next: crossjudge systems install NAME, then crossjudge systems check NAME", "dim")


def show_step(step: str) -> None:
    click.echo(text(step).plain, err=True)


def show_installation(done: Installation) -> None:
    system = done.system
    if done.folder is None:
        say(f"{system.name} is built in: there is nothing to install.")
    else:
        lacking = f", without {' and '.join(done.lacking)}" if done.lacking else ""
        say(f"{system.name} is installed in {done.folder}{lacking}.")
    for label, value in _about(system):
        if value and label in ("Needs: ", "Note: "):
            say(label + value)
    say(f"Next: crossjudge systems check {system.name}", "dim")


def _about(system: ListedSystem) -> list[tuple[str, str | None]]:
    variables = [f"{name} ({'set' if is_set else 'not set'})" for name, is_set in system.variables.items()]
    return [
        ("", system.summary),
        ("Needs: ", ", ".join([*system.needs, *variables])),
        ("Supports: ", ", ".join(system.supports)),
        ("Note: ", system.caveat),
    ]
