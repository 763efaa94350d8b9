"""From a fresh clone to the demo's report with only Python at hand, beside the same through pip alone."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import ROUNDS, against, measure

ROOT = Path(__file__).parents[2]
WAYS = {
    "bench-memory.sh": "scripts/bench-memory.sh demo --out demo",
    "pip": '"$PYTHON" -m venv env && env/bin/pip install --quiet -e . && env/bin/crossjudge demo --out demo',
}


def seconds_of(command: str) -> float:
    """Both installers start with an empty cache, and uv is not on the PATH."""
    path = os.pathsep.join(each for each in os.get_exec_path() if not shutil.which("uv", path=each))
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "clone", "--quiet", ROOT, clone := Path(scratch, "clone")], check=True)
        env = {"PATH": path, "PYTHON": str(Path(sys.executable).resolve()), "CLONE": str(clone)}
        env |= {f"{tool}_CACHE_DIR": f"{scratch}/{tool}" for tool in ("PIP", "UV")}
        taken = measure(["bash", "-c", f'cd "$CLONE" && {command} && test -s demo/report.html'], env, False)
    return taken.seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    rounds = [list(map(seconds_of, WAYS.values())) for _ in range(parser.parse_args().rounds)]
    print(f"{' and '.join(WAYS)}: {against(*zip(*rounds, strict=True))}")
