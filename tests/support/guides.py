"""Follows a guide in the manual as a reader would, and holds the output that it shows to the real output.

| A fenced block | Is |
|---|---|
| `sh` | Run, a line at a time. A line must exit 0, or as its `# exits N` says. |
| `text` | What the `sh` block before it printed. `...` stands for any lines, or any part of one. |
| `diff` | An edit to the file that its first line names |
| Any other | A file, which its first line names |

A block under the line `<!-- not run: REASON -->` is passed over. With `CROSSJUDGE_REWRITE_GUIDES=1`, each
`text` block that no longer holds is rewritten from the real output. An empty one gets all of it.
"""

import os
import re
import shlex
import subprocess
from difflib import SequenceMatcher

from support.command import COMMAND

GAP = "..."
_BLOCK = re.compile(r"^(<!-- not run: [^\n]*-->\n)?```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_TIME = re.compile(r"\b\d[\d,.]* m?s\b")
# Only a command that takes long enough prints one.
_PROGRESS = re.compile(r"\d:\d\d:\d\d so far")
# `curl -LO URL` takes the file of that name from DOWNLOADS, so a guide reaches no other machine.
_PRELUDE = f"""
crossjudge() {{ {shlex.join(COMMAND)} "$@"; }}
curl() {{ local url=${{!#}}; ln -s "$DOWNLOADS/${{url##*/}}" . && test -e "${{url##*/}}"; }}
"""


def follow(page, folder, downloads):
    """Returns all that the commands printed."""
    rewrite = os.environ.get("CROSSJUDGE_REWRITE_GUIDES")
    printed = []

    def take(block):
        passed_over, language, body = block.groups()
        if passed_over:
            return block[0]
        if language == "sh":
            lines = body.replace("\\\n", " ").splitlines()
            printed.append([said for line in lines for said in _run(line, folder, downloads)])
        elif language != "text":
            _write(folder, language, body)
        elif not holds(shown := body.splitlines(), printed[-1]):
            fresh = "\n".join(refreshed(shown, printed[-1]))
            assert rewrite, (
                f"{page.name} shows\n\n{body}\nbut the command printed\n\n"
                + "\n".join(printed[-1])
                + "\n\nIf that is right, run this test with CROSSJUDGE_REWRITE_GUIDES=1 and read the change."
            )
            return f"```text\n{fresh}\n```"
        return block[0]

    text = _BLOCK.sub(take, page.read_text("utf-8"))
    if rewrite:
        page.write_text(text, "utf-8")
    return "\n".join(line for lines in printed for line in lines)


def holds(shown, printed):
    pattern = "".join(r"(?:.*\n)*?" if line == GAP else _pattern(line) + r"\n" for line in shown)
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in printed)))


def refreshed(shown, printed):
    """Each passage between gaps becomes the real lines from the one most like its first to its last."""
    fresh, at = [], 0
    for passage in re.finditer(r"x+", "".join(" " if line == GAP else "x" for line in shown)):
        if at == len(printed):
            break
        start = _nearest(shown[passage.start()], printed, at) if passage.start() else 0
        is_last = passage.end() == len(shown)
        end = len(printed) if is_last else _nearest(shown[passage.end() - 1], printed, start) + 1
        fresh += [GAP] * (start > at) + [_masked(line, shown) for line in printed[start:end]]
        at = end
    return fresh + [GAP] * (at < len(printed)) if fresh else [_masked(line, []) for line in printed]


def _pattern(line):
    # A table's columns and rules are as wide as its cells, which may hold times.
    pieces = (re.sub(r"─+", "─+", re.sub(r"(\\ )+", " +", re.escape(piece))) for piece in line.split(GAP))
    return ".*".join(pieces)


def _nearest(line, printed, start):
    return max(range(start, len(printed)), key=lambda at: SequenceMatcher(None, line, printed[at]).ratio())


def _masked(line, shown):
    kept = (old for old in shown if old != GAP and GAP in old and re.fullmatch(_pattern(old), line))
    return next(kept, _TIME.sub(lambda time: GAP.rjust(len(time[0])), line))


def _run(line, folder, downloads):
    done = subprocess.run(
        ["bash", "-c", _PRELUDE + line],
        cwd=folder,
        env={**os.environ, "DOWNLOADS": str(downloads), "TMPDIR": str(downloads), "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == int(line.partition("# exits")[2] or 0), f"{line}\n{done.stdout}"
    lines = done.stdout.replace(str(folder), GAP).replace(str(downloads), GAP).splitlines()
    return [said.rstrip() for said in lines if not _PROGRESS.search(said)]


def _write(folder, language, body):
    first, *rest = body.splitlines()
    file = folder / first.removeprefix("# ")
    if language == "diff":
        old, new = ("\n".join(line[1:] for line in rest if line[0] == mark) for mark in "-+")
        assert file.read_text().count(old) == 1
        body = file.read_text().replace(old, new)
    file.parent.mkdir(exist_ok=True)
    file.write_text(body)
