"""What is done with each real competitor, by the slow tests and by scripts/check_competitors.py alike."""

import gzip
import json

from crossjudge import bench
from crossjudge.bench.api.probe import probe_erasure, probe_portability
from crossjudge.bench.api.systems import check_system
from support import command, extractor
from support.datasets import write_json

SESSIONS = 2


def short_conversation(locomo, folder):
    """LoCoMo's first conversation up to its second session, with the questions that those answer."""
    item = json.loads((gzip.open if locomo.suffix == ".gz" else open)(locomo, "rb").read())[0]
    sessions = [f"session_{number + 1}" for number in range(SESSIONS)]
    keys = ["speaker_a", "speaker_b", *sessions, *(f"{session}_date_time" for session in sessions)]
    conversation = {key: item["conversation"][key] for key in keys}
    turns = {turn["dia_id"] for session in sessions for turn in conversation[session]}
    questions = [qa for qa in item["qa"] if qa["evidence"] and turns.issuperset(qa["evidence"])]
    cut = {"sample_id": item["sample_id"], "conversation": conversation, "qa": questions}
    return write_json(folder / "locomo-short.json", [cut])


def checked(name):
    # Every wait is a competitor's `settle` to do, so none is allowed here.
    return check_system(name, scripted=True, wait=0, no_cache=True, **extractor.MODELS)


def judged(name, dataset, out, **options):
    models = command.MODELS | extractor.MODELS
    return bench.run(dataset, out, system=name, no_audit=True, no_cache=True, **models, **options)


def erased(name, out):
    return probe_erasure(out, system=name, allow_erase=True, **extractor.MODELS)


def ported(name, out):
    return probe_portability(out, system=name, **extractor.MODELS)
