"""Every kind of page in real Chromium, on a phone and on a desk."""

import json

import pytest

from crossjudge import bench
from support.browser import chromium, opened
from support.datasets import own_histories, write_json
from support.lockers import LONG_REPLY, MARKUP
from support.server import ScriptedServer

# In one process, as the runs behind the pages take a while to make.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pages")]

JUDGES = ["openai/a-large-judge-of-2025-04-14", "openai/another-judge-preview-20250514"]
MODELS = {"reader": "openai/a-small-reader-of-2025-04-14", "judges": JUDGES}
AGAIN = "again #2, with the long name that a team gives a folder"
REPORTS = ["bm25", "none", "other budget", "repeats/1", "varied", "scenario", "partial", "gate", "audit"]
PAGES = [*(f"runs/{name}/report.html" for name in REPORTS), "site/index.html"]
# What is seen of a phone's screen, less the browser's own bars.
PHONE = {"width": 390, "height": 664}
# Each row's name, and each of its cells that has something in it, lies within the window.
HIDDEN_CELLS = """rows => rows.flatMap(row => [...row.children])
    .filter(cell => cell.checkVisibility() && cell.textContent.trim())
    .filter(cell => [cell, cell.closest(".scroll")].map(each => each.getBoundingClientRect().right)
        .reduce((own, window) => own > window + 1))
    .map(cell => cell.textContent)"""


def script(seen):
    """Of 60 questions, the first 12 are wrong, and the judges split on the next 3."""
    if seen.stage == "read":
        return f"{MARKUP} {'found' if seen.context else 'nothing'}"
    if "Be lenient" in seen.prompt:
        return "yes"
    if seen.stage == "judge":
        number = int(seen.gold.removeprefix("code-"))
        right = "found" in seen.answer and number >= (15 if "large" in seen.model else 12)
        return f"{LONG_REPLY}\n{'yes' if right else 'no'}"


@pytest.fixture(scope="module")
def made(tmp_path_factory, lockers):
    folder = tmp_path_factory.mktemp("pages")
    runs, kinds = folder / "runs", ["<i>first</i>"] * 20 + ["single-session-preference"] * 40
    dataset = write_json(folder / "d.json", json.loads(own_histories(folder, 60, kinds).read_text()))
    with ScriptedServer(script) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("CROSSJUDGE_CACHE_DIR", str(folder / "cache"))
        environment.setenv("OPENAI_API_KEY", "none")
        model = {"endpoint": server.url, "input_price": 15, "output_price": 75}
        judged = {"models": dict.fromkeys([MODELS["reader"], *JUDGES], model), **MODELS}
        for name, system in (("bm25", "bm25"), (AGAIN, "bm25"), ("none", "none")):
            bench.run(dataset, runs / name, system=system, gradings=["generous"], **judged)
        bench.run(dataset, runs / "repeats", system="window", repeats=2, gradings=["generous"], **judged)
        bench.retrieve(dataset, runs / "other budget", system="bm25", top_k=3)
        bench.retrieve(dataset, runs / "usual budget", system="recall")
        bench.run(dataset, runs / "varied", system="bm25", sample=8, vary="top-k=1,2,4")
        bench.scenario("software-dev", folder / "dev.json")
        bench.run(folder / "dev.json", runs / "scenario", system="bm25")
        bench.sweep(dataset, runs / "sweep", system="bm25", sizes=[0, 1], sample=8)
        bench.gate(out=runs / "gate")
        bench.audit(out=runs / "audit", judges=["builtin/facts"])
    (runs / "partial").symlink_to(lockers / "runs/mine")
    bench.probe_score("example:erasure-flags-only", runs / "erasure")
    bench.probe_score("example:portability-trims", runs / "portability")
    cited = {"system": MARKUP, "figure": "99.9%", "url": "https://vendor.example/a_(b)", "quotation": MARKUP}
    citations = write_json(folder / "cited.json", [{**cited, "retrieved": "2025-01-31"}])
    listed = [run for run in sorted(runs.iterdir()) if run.name != "varied"]
    bench.report(listed, out=folder / "site", citations=citations)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def rows_of(table):
    return [[cell.strip() for cell in row.split("\t")] for row in table.locator("tr").all_inner_texts()]


@pytest.mark.parametrize(
    ("run", "figure", "counts", "verdict"),
    [
        ("bm25", "75.0%", "45 of 60 correct", "Headline: this score may be quoted"),
        ("scenario", "16.0%", "8 of 50 correct", "No headline: do not quote"),
        ("partial", "86.6%", "with partial credit, 59 of 69 fully right", "No headline: do not quote"),
        ("gate", "62.5%", "50 of 80 correct", "No headline: do not quote"),
        ("other budget", "1.000", "over 60 questions", "never as an accuracy"),
    ],
)
def test_a_phone_s_first_screen_has_the_score_its_counts_and_whether_to_quote_it(
    made, browser, run, figure, counts, verdict
):
    with opened(browser, made / "runs" / run / "report.html") as page:
        page.set_viewport_size(PHONE)
        for words in (figure, counts, verdict):
            box = page.locator("header").get_by_text(words).first.bounding_box()
            assert box["y"] + box["height"] <= PHONE["height"], words


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
@pytest.mark.parametrize("file", PAGES)
def test_no_figure_or_link_is_off_the_side_of_the_screen(made, browser, file, width, scheme):
    with opened(browser, made / file, width=width, color_scheme=scheme) as page:
        page.evaluate("document.querySelectorAll('details:not(#list *)').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("tbody tr").count() and page.locator("tbody tr").evaluate_all(HIDDEN_CELLS) == []
        ends = page.locator("svg text").evaluate_all("all => all.map(t => t.getBoundingClientRect())")
        assert [each for each in ends if each["left"] < 0 or each["right"] > width] == []
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert background == {"dark": "rgb(20, 23, 27)", "light": "rgb(255, 255, 255)"}[scheme]


def test_on_a_phone_each_figure_has_its_column_s_title(made, browser):
    with opened(browser, made / "site/index.html", width=390) as page:
        row = page.locator("tr", has=page.get_by_role("rowheader", name="bm25", exact=True)).first
        titles = row.locator("td").evaluate_all(
            "all => all.map(td => getComputedStyle(td, '::before').content)"
        )
        assert titles[:2] == ['"rank"', '"accuracy, %"']
        assert row.bounding_box()["height"] < PHONE["height"] / 3


def test_charts_carry_their_values_and_terms_are_explained_beside_their_tables(made, browser):
    with opened(browser, made / "runs/bm25/report.html") as page:
        accuracy = page.locator("section", has=page.get_by_role("heading", name="Accuracy"))
        values = accuracy.locator("svg text.value").all_text_contents()
        assert values == ["75.0", "80.0", "25.0", "40.0", "100.0", "100.0"]
        assert {"cell", "spread", "stable", "headline"} <= {*accuracy.locator("dt").all_inner_texts()}
        assert "No headline for <i>first</i>: the judges are over 5 points apart." in accuracy.inner_text()
        assert 'The system named "recall" is another thing' in page.inner_text("main")
    with opened(browser, made / "runs/varied/report.html") as page:
        assert page.locator("figure").first.locator("text.value").all_text_contents() == ["100"] * 3
    with opened(browser, made / "site/index.html") as page:
        probes = page.locator("section", has=page.get_by_role("heading", name="Probes"))
        assert {"C1", "C2", "C3", "P1"} <= {*probes.locator("dt:visible").all_inner_texts()}


def test_the_leaderboard_says_what_each_rank_rests_on_and_how_its_tables_differ(made, browser):
    with opened(browser, made / "site/index.html") as page:
        header, *rows = rows_of(page.locator("table", has_text=AGAIN).first)
        assert header == [
            *("Run", "rank", "accuracy, %", "95% interval", "n", "per 1,000 turns", "per 1,000 questions"),
            *("search p95", "context tokens", "failed", "gate", "files"),
        ]
        assert [row[1] for row in rows] == ["1=", "1=", "1=", "4"]
        assert rows[1][:6] == ["bm25", "1=", "75.0 / 80.0 \u2605", "63 to 88", "60", "$0.00"]
        assert rows[1][7].endswith("s") and rows[1][9:11] == ["0", "headline"]
        assert [rows[2][at] for at in (0, 3, 4)] == ["repeats (window)", "63 to 88", "60 \u00d7 2"]
        said = page.inner_text("main")
        assert "Ranks rest on paired tests of each judge's verdicts, over 60 histories" in said
        assert "the budget --top-k (topK) is 3 in this table and 100 in table" in said
        # Ingestion is free here, so the chart has the table's cost of 1,000 questions.
        assert "Accuracy against cost" in said and f"none: 0 at {rows[3][6]}" in said
        citations = page.locator("section", has=page.get_by_role("heading", name="Citations"))
        assert citations.inner_text().count(MARKUP) == 2
        assert (said.count("99.9%"), page.locator("img, script").count()) == (1, 0)


def test_the_markdown_twin_has_the_same_rows_and_no_live_markup(made):
    twin = (made / "site/leaderboard.md").read_text(encoding="utf-8")
    start = "| bm25 | 1= | 75.0 / 80.0 \u2605 | 63 to 88 | 60 | \\$0.00 |"
    assert any(line.startswith(start) and "| 0 | headline |" in line for line in twin.splitlines())
    assert "| bm25 | 25.0 to 40.0 (not stable) |" in twin
    assert "[manifest](leaderboard-files/bm25/manifest.json)" in twin
    assert "[source](https://vendor.example/a_%28b%29)" in twin
    assert r"\*\*b\*\* {{ 7\*7 }}" in twin
    assert "<" not in twin.partition("\n")[2]
    assert str(made) not in twin
