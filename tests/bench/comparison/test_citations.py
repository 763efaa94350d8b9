import csv
import json
from datetime import date

import pytest

from crossjudge.bench.comparison.citations import read_citations
from crossjudge.manifests.errors import BadInputError
from support.datasets import write_json

CITED = {
    "system": "Acme Memory",
    "figure": "99.9%",
    "url": "https://acme.example/benchmarks?x=1",
    "retrieved": "2025-03-14",
    "quotation": "Acme scores 99.9%, by our own count.",
}


def test_every_form_of_the_file_gives_the_same_citation(tmp_path):
    toml = "[[citations]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in CITED.items())
    (tmp_path / "a.toml").write_text(toml.replace('"2025-03-14"', "2025-03-14"))
    with (tmp_path / "b.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [
            ["Vendor", "Figure", "URL", "Retrieval date", "Quote"],
            (CITED | {"retrieved": "14.03.2025"}).values(),
        ]
        csv.writer(file, delimiter=";").writerows(rows)
    write_json(tmp_path / "c.json", [CITED])
    write_json(tmp_path / "d.json", {"formatVersion": 1, "citations": [CITED]})
    ((citation,),) = {read_citations(path) for path in tmp_path.iterdir()}
    assert (citation.retrieved, citation.quotation) == (date(2025, 3, 14), CITED["quotation"])


@pytest.mark.parametrize("part", ["url", "retrieved", "quotation"])
@pytest.mark.parametrize("blank", [None, " "])
def test_a_citation_that_lacks_one_of_its_three_parts_is_refused(tmp_path, part, blank):
    with pytest.raises(BadInputError, match=f"record 2: the citation lacks `{part}`"):
        read_citations(write_json(tmp_path / "cited.json", [CITED, CITED | {part: blank}]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "javascript:alert(1)"}, "not a web address"),
        ({"url": "https://me:password@acme.example/"}, "not a web address"),
        ({"retrieved": "last week"}, "not a date"),
        ({"retrieved": "2999-01-01"}, "in the future"),
        ({"format_version": 2}, "Upgrade"),
    ],
)
def test_a_part_that_cannot_be_right_is_refused(tmp_path, change, cause):
    with pytest.raises(BadInputError, match=cause):
        read_citations(write_json(tmp_path / "cited.json", [CITED | change]))
