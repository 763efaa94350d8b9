"""An option's value is stored as text only where the system or the operator says that it is harmless."""

import json

import pytest

from crossjudge import bench
from crossjudge.bench.results.run import recompute
from crossjudge.manifests import BadInputError
from crossjudge.manifests.folder import write_manifest
from support.datasets import own_histories, system_file

DECLARING = """
import enum
from typing import Annotated, Literal, Optional
from crossjudge.adapters import About

class Speed(enum.Enum):
    QUICK = "quick"

class Memory:
    def __init__(
        self, login="guest", pin=None, depth=3, wrong=3, code: "str" = 0, either: int | str = 0,
        top: "Optional[int]" = None, mode: Literal["fast", "slow"] = "fast", other: Literal["a"] | str = "a",
        speed=Speed.QUICK, weights: Annotated[dict[str, float], "unit"] = {}, unknown: "Absent" = 1, **rest,
    ):
        self.said = f"refused {login} with {pin}"
        print(self.said)
    @classmethod
    def describe(cls, options, models): return About(notes={"given": repr(options)})
    def add(self, session): pass
    def search(self, query): raise ValueError(self.said)
"""
HARMLESS = {"depth": 5, "top": 7, "mode": "slow", "speed": "quick", "weights": {"recent": 0.5}}
UNDECLARED = {"login": "swordfish", "pin": 482913, "wrong": "opensesame", "code": 771177, "either": 660066}
UNDECLARED |= {"other": "letmein", "unknown": 550055, "passed_on": "tiger"}


@pytest.fixture
def dataset(tmp_path):
    return own_histories(tmp_path, 1)


def test_only_what_the_constructor_declares_is_stored_or_published(tmp_path, dataset):
    system = system_file(tmp_path, DECLARING)
    run = bench.retrieve(dataset, tmp_path / "made/run", system=system, options=HARMLESS | UNDECLARED)
    bench.publish(tmp_path / "made/run", tmp_path / "made/to", conflict_of_interest="None.", transcripts=True)

    assert {name: run.system.options[name] for name in run.system.harmless} == HARMLESS
    assert all(run.system.options[name].startswith("[withheld, scrypt ") for name in UNDECLARED)
    written = " ".join(file.read_text() for file in (tmp_path / "made").rglob("*") if file.is_file())
    assert [value for value in UNDECLARED.values() if str(value) in written] == []
    assert "refused [redacted] with [redacted]" in written


def test_public_names_any_other(tmp_path, dataset):
    given = {"system": system_file(tmp_path, DECLARING), "options": {"login": "visitor"}, "public": "login"}

    assert bench.retrieve(dataset, tmp_path / "run", **given).system.options == {"login": "visitor"}


def test_a_system_that_ships_declares_its_own(tmp_path, dataset):
    options = {"mmr_lambda": 0.5, "trust_levels": {"user": 1}}

    assert bench.retrieve(dataset, tmp_path / "run", options=options).system.options == options


def test_a_varied_value_that_is_not_declared_is_in_no_name_and_no_table(tmp_path, dataset, caplog):
    system = system_file(tmp_path, DECLARING)
    varied = bench.retrieve(dataset, tmp_path / "run", system=system, vary="pin=482913,482914")

    assert [point.value for point in varied.points] == ["value 1", "value 2"]
    assert "--public pin shows them" in caplog.text
    assert "48291" not in (tmp_path / "run/report.html").read_text() + str([*(tmp_path / "run").iterdir()])


def test_a_models_extra_is_shown_where_providers_document_it_or_public_names_it(tmp_path, dataset, server):
    models = {"openai/reader": {"extra": {"top_k": 20, "pin": 482913, "route": "north"}}}
    given = {"system": "none", "reader": "openai/reader", "models": models, "public": "extra.route"}
    extra = bench.run(dataset, tmp_path / "run", **given).reader.parameters["extra"]

    assert (extra["top_k"], extra["route"], extra["pin"][:9]) == (20, "north", "[withheld")


def test_text_that_an_earlier_release_stored_is_published_only_by_name(tmp_path, dataset, caplog):
    folder, system = tmp_path / "run", system_file(tmp_path, DECLARING)
    options = {"login": "swordfish", "pin": 482913}
    bench.retrieve(dataset, folder, system=system, options=options, conflict_of_interest="None.")
    first, *rest = (folder / "events.jsonl").read_text().splitlines()
    stored = (opened := json.loads(first))["protocol"]["system"]
    stored["options"] = options
    del stored["harmless"]
    (folder / "events.jsonl").write_text("\n".join([json.dumps(opened), *rest, ""]))
    write_manifest(folder, recompute(folder))

    with pytest.raises(BadInputError, match=r"stored these options as text: login\."):
        bench.publish(folder, tmp_path / "public", allow_paths=True)
    bench.report(folder, out=tmp_path / "site", allow_paths=True)
    assert not any("swordfish" in file.read_text() for file in (tmp_path / "site").rglob("*.*"))

    bench.publish(folder, tmp_path / "public", public="login", allow_paths=True)
    assert "Check that none is a secret: pin." in caplog.text
