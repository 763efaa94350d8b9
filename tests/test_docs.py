"""The README's commands work, and the manual's links and commands lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from crossjudge import bench
from crossjudge.bench.cli.main import crossjudge as root_command
from support.command import COMMAND, crossjudge
from support.datasets import locomo_item, write_json

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
README = PAGES[0].read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def all_commands(command=root_command, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from all_commands(command.get_command(context, name), (*path, name))


@pytest.mark.slow
def test_the_readmes_keyless_commands_run(tmp_path):
    (own_system,) = blocks(README, "python")
    assert len(own_system.splitlines()) < 20
    (tmp_path / "my_memory.py").write_text(own_system)
    write_json(tmp_path / "locomo10.json", [locomo_item("one"), locomo_item("two")])
    keyless = [block for block in blocks(README, "sh") if "$READER" not in block]
    commands = [shlex.split(line, comments=True)[1:] for block in keyless for line in block.splitlines()]
    commands.remove(["test"])
    assert len(commands) >= 7
    for arguments in commands:
        assert crossjudge(*arguments, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}).stdout
    assert "MyMemory" in (tmp_path / "site/leaderboard.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_walk_through_breaks_debugs_and_improves_a_system_as_it_says(tmp_path, data):
    page, said = (ROOT / "docs/building.md").read_text("utf-8"), ""
    (tmp_path / "locomo10.json").symlink_to(next(data.rglob("locomo10.json*")))
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        first, *rest = block.splitlines()
        file = tmp_path / first.removeprefix("# ")
        if language == "sh":
            for line in (first, *rest):
                program, *words = shlex.split(line, comments=True)
                command = [*(COMMAND if program == "crossjudge" else [program]), *words]
                done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
                assert done.returncode == int(line.partition("# exits")[2] or 0), (line, done.stderr)
                said += done.stdout + done.stderr
        elif language == "diff":
            old, new = ("\n".join(line[1:] for line in rest if line[0] == mark) for mark in "-+")
            assert file.read_text().count(old) == 1
            file.write_text(file.read_text().replace(old, new))
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_text(block)
    assert "notes.ranking was edited" in said and 'ranking.py", line' in said
    stated = dict(re.findall(r"^\| `(v.*)` \| ([\d.]+) \|", page, re.MULTILINE))
    found = {
        run: f"{bench.verify(tmp_path / 'runs' / run).retrieval.turn['recall@10']:.3f}" for run in stated
    }
    assert found == stated and [*found.values()] == sorted({*found.values()}) and len(found) == 6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text("utf-8"))
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_every_flag_in_the_manual_and_in_the_examples_is_one_that_its_command_takes():
    commands = dict(all_commands())
    texts = [page.read_text("utf-8") for page in PAGES] + [
        command.epilog or "" for command in commands.values()
    ]
    calls = re.findall(
        r"(?:^ *|`)crossjudge ([a-z][^`\n#|]*)", "\n".join(texts).replace("\\\n", " "), re.MULTILINE
    )
    checked = 0
    for words in map(str.split, calls):
        if command := commands.get(tuple(words[:2])) or commands.get(tuple(words[:1])):
            takes = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
            assert {word for word in words if word.startswith("--")} <= takes, words
            checked += 1
    assert checked > 60


def test_every_commands_help_has_an_example():
    assert [path for path, command in all_commands() if "crossjudge " not in (command.epilog or "")] == []


def test_the_shell_completes_commands_and_flags():
    for words, expected in (("crossjudge ret", "retrieve"), ("crossjudge run --top", "--top-k")):
        env = {
            "_CROSSJUDGE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert crossjudge(env=env).stdout.split() == [f"plain,{expected}"]
