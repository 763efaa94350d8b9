"""What the tests of every format's corpus share."""

import csv
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from crossjudge import bench
from crossjudge.bench.results.run import read_events, read_records
from crossjudge.bench.scoring.run import score_run

CONFIG = "inputs/config.toml"


def manifests(corpus):
    return {path.parent: json.loads(path.read_text()) for path in sorted(corpus.rglob("manifest.json"))}


def as_json(result):
    return json.loads(result.model_dump_json())


def printed(name):
    return json.loads(Path(f"printed/{name}.json").read_text("utf-8"))


def rows(file):
    return list(csv.DictReader(Path(file).read_text("utf-8-sig").splitlines(keepends=True)))


def holds(now, released):
    """Whether a JSON value has all that the released one has. It may have further fields."""
    if isinstance(released, dict):
        return all(key in now and holds(now[key], value) for key, value in released.items())
    if isinstance(released, list):
        return len(now) == len(released) and all(map(holds, now, released))
    return now == released


def check_head_to_head(folder, released, **options):
    """Three runs now go by Student's test, which names winners where six histories were too few for any.

    Every figure is as it was, and each pair alone has the exact tests that it had.
    """
    now, pairs = as_json(bench.compare(folder, **options)), released["pairs"]
    assert [pair["winner"] for pair in now["pairs"]] == ["bm25", "bm25", None]
    assert [run["rank"] for run in now["runs"]] == [1, None, 2]
    assert holds(now["runs"], [_without(run, "rank") for run in released["runs"]])
    assert holds(now, _without(released, "runs", "pairs", "gradings"))
    for pair in pairs:
        (alone,) = as_json(bench.compare(f"{folder}/{pair['a']}", f"{folder}/{pair['b']}"))["pairs"]
        assert holds(alone, {key: pair[key] for key in ("publishable", "judges", "retrieval", "categories")})


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def changed_by_publishing(folder, to):
    """The manifest's fields that differ in the copy, but for the statement and the hashes that cover it."""
    bench.publish(folder, to, conflict_of_interest="We sell it.")
    copy, source = (bench.verify(each).model_dump() for each in (to, folder))
    return {key for key in source if copy[key] != source[key]} - {"conflictOfInterest", "files"}


def prompts_of(folder):
    """Writes out that run's prompts for `--prompts`, since today's defaults would make other requests."""
    (copy := Path("earlier-prompts")).mkdir()
    for name, prompt in bench.verify(folder).prompts.items():
        (copy / name).write_text(prompt.template, encoding="utf-8")
    return copy


def embedded_afresh(server):
    """The text that a new run of `rag` has to send to its embedder."""
    bench.retrieve("inputs/longmemeval.json", "embedded", system="rag", system_embedder="openai/embedder")
    return " ".join(text for seen in server.seen for text in seen.body["input"])


def scores_as_stated(folder, rules):
    stated = json.loads((folder / "manifest.json").read_text())
    return as_json(score_run(read_records(folder), read_events(folder), stated["files"], rules)) == stated


def changes_to(rules):
    """A small change to each rule that every format has, and the folder that must notice it."""

    def gate(**changes):
        return {"gate": replace(rules.gate, **changes)}

    def names(**changes):
        return {"names": replace(rules.names, **changes)}

    return [
        *(("gate", gate(tolerance=points)) for points in (4, 6)),
        *(("gate", gate(most_disagreement=Fraction(share, 1000))) for share in (149, 151)),
        *(("gate", gate(most_invalid=Fraction(share, 1000))) for share in (49, 51)),
        *(("gate", gate(fewest_questions=count)) for count in (19, 21)),
        ("gate", gate(design_effect=lambda clusters: 1.01 * rules.gate.design_effect(clusters))),
        *(("audit", {"most_audit_errors": Fraction(share, 1000)}) for share in (98, 101)),
        ("locomo-errata", {"barred_formats": {}}),
        ("retrieval", {"cuts": (1, 5, 10, 20)}),
        ("faults", {"causes": rules.causes[1:]}),
        ("faults", {"denominator": "Reworded."}),
        ("one-model-twice", names(prefix="^$")),
        ("one-model-twice", names(suffix="^$")),
        ("judge-is-reader", names(families={})),
    ]
