import json
from urllib.parse import unquote

import pytest

from crossjudge import bench
from support.browser import chromium, opened
from support.command import MODELS
from support.datasets import own_histories, write_json
from support.server import ScriptedServer

pytestmark = pytest.mark.slow

MARKUP = (
    "</script><img src=x onerror=alert(1)><script>alert(2)</script><!-- **b** [l](javascript:x) | {{ 7*7 }}"
)


def script(seen):
    """Of 60 questions, the first 12 are wrong, and the judges split on the next 3."""
    if seen.stage == "read":
        return f"{MARKUP} {'found' if seen.context else 'nothing'}"
    if seen.stage == "judge":
        number = int(seen.gold.removeprefix("code-"))
        right = "found" in seen.answer and number >= (15 if seen.model == "judge-a" else 12)
        return f"<b>Because.</b>\n{'yes' if right else 'no'}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    items = json.loads(own_histories(folder, 60, ["<i>first</i>"] * 20 + ["second"] * 40).read_text())
    items[0]["questions"][0]["question"] += MARKUP
    dataset = write_json(folder / "d.json", items)
    with ScriptedServer(script) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("CROSSJUDGE_CACHE_DIR", str(folder / "cache"))
        environment.setenv("OPENAI_API_KEY", "none")
        model = {"endpoint": server.url, "input_price": 1, "output_price": 2}
        models = dict.fromkeys([MODELS["reader"], *MODELS["judges"]], model)
        for name, system in (("bm25", "bm25"), ("again #2", "bm25"), ("none", "none")):
            bench.run(dataset, folder / name, system=system, models=models, **MODELS)
    bench.retrieve(dataset, folder / "other budget", system="bm25", top_k=3)
    cited = {"system": MARKUP, "figure": "99.9%", "url": "https://vendor.example/a_(b)", "quotation": MARKUP}
    citations = write_json(folder / "cited.json", [{**cited, "retrieved": "2025-01-31"}])
    bench.report(folder, out=folder / "board", citations=citations)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def test_the_report_opens_with_what_may_be_quoted_and_why_not(site, browser):
    with opened(browser, site / "bm25/report.html") as page:
        verdict = page.inner_text("#verdict")
        assert verdict.startswith("Headline: 75.0 (45 of 60) / 80.0 (48 of 60)")
        assert "<i>first</i>: the judges are over 5 points apart" in verdict
        assert page.locator("figure > svg[role=img]").count() == 4
        assert "openai/judge-a passed" in page.inner_text("main")


@pytest.mark.parametrize("file", ["bm25/report.html", "board/index.html"])
def test_a_page_fits_a_phone_and_follows_the_dark_setting(site, browser, file):
    with opened(browser, site / file, width=360, color_scheme="dark") as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 27)"


def test_the_leaderboard_shares_ranks_shows_ranges_and_keeps_protocols_apart(site, browser):
    with opened(browser, site / "board/index.html") as page:
        assert page.locator("h2").all_inner_texts() == [
            "Accuracy",
            "Retrieval",
            "Citations",
            "Publication checklists",
        ]
        rows = [row.split("\t") for row in page.locator("table").first.locator("tbody tr").all_inner_texts()]
        assert [row[:2] for row in rows] == [["again #2 (bm25)", "1="], ["bm25", "1="], ["none", "3"]]
        assert rows[1][2:5] == ["75.0 / 80.0 \u2605", "63 to 88", "headline"]
        assert "bm25\t25.0 to 40.0 (not stable)\t" in page.locator("table").nth(1).inner_text()
        assert page.locator("#section-2 > .scroll").count() == 2
        assert "Accuracy against cost" in page.inner_text("figcaption")
        assert page.inner_text("#section-3").count(MARKUP) == 2
        assert ("99.9" in page.inner_text("#section-1"), page.locator("img, script").count()) == (False, 0)
        links = page.locator("#section-1 td a").evaluate_all(
            "links => links.map(a => a.getAttribute('href'))"
        )
        assert [(site / "board" / unquote(link)).is_file() for link in links] == [True] * 9


def test_the_markdown_twin_has_the_same_rows_and_no_live_markup(site):
    twin = (site / "board/leaderboard.md").read_text(encoding="utf-8")
    assert "| bm25 | 1= | 75.0 / 80.0 \u2605 | 63 to 88 | headline |" in twin
    assert "| bm25 | 25.0 to 40.0 (not stable) |" in twin
    assert "[manifest](leaderboard-files/again-2/manifest.json)" in twin
    assert "[source](https://vendor.example/a_%28b%29)" in twin
    assert r"\*\*b\*\* \[l\](javascript:x) \|" in twin
    assert "<" not in twin.partition("\n")[2]
    assert str(site) not in twin
