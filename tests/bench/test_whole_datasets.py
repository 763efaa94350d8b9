import zlib
from collections import Counter

import pytest

from crossjudge import bench
from support.browser import chromium, opened
from support.command import MODELS

pytestmark = pytest.mark.slow


def replied(server, judge):
    said = (
        body["choices"][0]["message"]["content"]
        for seen, body in server.replies
        if seen.model == judge and seen.stage == "judge"
    )
    return Counter(said)["yes"]


def counted(results, judge):
    return sum(cell.judges[f"openai/{judge}"].correct for cell in results.categories.values())


def test_all_of_locomo_is_counted_as_the_server_replied_and_its_report_is_usable(server, data, tmp_path):
    server.script = lambda seen: (
        ("yes" if zlib.crc32((seen.model + seen.prompt).encode()) % 3 else "no")
        if seen.stage == "judge"
        else None
    )
    options = {"no_audit": True, "no_cache": True, "concurrency": 64, **MODELS}
    results = bench.run(data / "locomo10.json.gz", tmp_path, **options).results

    totals = {"multi-hop": 282, "temporal": 321, "open-domain": 96, "single-hop": 841, "adversarial": 446}
    assert ({name: cell.total for name, cell in results.categories.items()}, results.overall.total) == (
        totals,
        1540,
    )
    for judge in ("judge-a", "judge-b"):
        assert 1000 < counted(results, judge) == replied(server, judge) < 1986
    assert bench.verify(tmp_path).complete
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        page.select_option("#category", "open-domain")
        assert page.inner_text("#count") == "96 of 1,986 questions"


def test_sixty_real_haystacks_are_counted_and_are_no_release_of_longmemeval(server, data, tmp_path):
    results = bench.run(data / "longmemeval_s_60.json.gz", tmp_path, **MODELS).results
    assert (results.overall.total, results.abstention.total, results.overall.reasons) == (
        60,
        5,
        ("altered-dataset",),
    )
    assert counted(results, "judge-a") == replied(server, "judge-a") > 0
