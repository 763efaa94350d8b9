"""A whole judged run beside a bare litellm loop and inspect-ai, against one loopback server."""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from measuring import CROSSJUDGE, ROUNDS, against, measure
from peers import JUDGES, READER

from crossjudge.bench.results.questions import stored_rows
from crossjudge.judges.item import Item
from crossjudge.judges.templates import Templates, shipped_templates

PEERS = Path(__file__).with_name("peers.py")
CONCURRENCY = 64


def prompts_of(run: Path) -> list[tuple[str, str]]:
    templates = Templates(shipped_templates())
    return [
        (
            templates.reader(asked.question, asked.time, asked.context),
            templates.judge(Item(asked.question, asked.gold, asked.answer or "", record.rubric)),
        )
        for record, asked in stored_rows(run)
    ]


def one_round(arguments: argparse.Namespace, scratch: Path, port: int) -> dict[str, float]:
    """The seconds of crossjudge, of the ideal and of each peer."""
    url = f"http://127.0.0.1:{port}/v1"
    env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "CROSSJUDGE_CACHE_DIR": str(scratch / "cache")}
    models = ["--reader", READER, *(part for judge in JUDGES for part in ("--judge", judge))]
    flags = ["--system", "bm25", "--no-audit", "--concurrency", CONCURRENCY, *models, *arguments.flags]
    ours = measure([*CROSSJUDGE, "run", arguments.dataset, "--out", scratch / "run", *flags], env)
    prompts = prompts_of(scratch / "run")
    (scratch / "prompts.json").write_text(json.dumps(prompts))
    seconds = {"crossjudge": ours.seconds, "the ideal": 3 * len(prompts) * arguments.latency / CONCURRENCY}
    print(f"crossjudge {ours}   {3 * len(prompts)} calls", flush=True)
    peers = {"litellm": sys.executable, "inspect": arguments.inspect_python}
    for peer, python in () if arguments.alone else peers.items():
        if python:
            theirs = measure([python, PEERS, peer, scratch / "prompts.json", CONCURRENCY], env)
            seconds[peer] = theirs.seconds
            print(f"{peer:10} {theirs}", flush=True)
        else:
            print(f"{peer:10} not measured: give --inspect-python")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--latency", type=float, default=0.2, help="the seconds that a call takes")
    parser.add_argument("--alone", action="store_true", help="against the ideal only, with no peer")
    parser.add_argument("--inspect-python", help="an interpreter that has inspect-ai and openai")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments, flags = parser.parse_known_args()
    arguments.flags = flags
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = subprocess.Popen([sys.executable, PEERS, "server", str(port), str(arguments.latency)])
    taken: defaultdict[str, list[float]] = defaultdict(list)
    try:
        time.sleep(2)
        for _ in range(arguments.rounds):
            with tempfile.TemporaryDirectory() as scratch:
                for name, seconds in one_round(arguments, Path(scratch), port).items():
                    taken[name].append(seconds)
    finally:
        server.terminate()
    ours = taken.pop("crossjudge")
    for peer, theirs in taken.items():
        print(f"crossjudge and {peer}: {against(ours, theirs)}")


if __name__ == "__main__":
    main()
