import json
import re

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


def test_the_filters_work_from_the_keyboard(site, browser):
    with opened(browser, site / "bm25/report.html") as page:

        def found():
            return int(page.inner_text("#count").split()[0]), page.locator("#list > details").count()

        assert found() == (60, 50)
        page.press("#more", "Enter")
        assert (found(), page.evaluate("document.activeElement.tagName")) == ((60, 60), "SUMMARY")
        page.select_option("#cause", "reader-erred")
        assert found() == (12, 12)
        page.select_option("#cause", "any")
        page.press("#disagreement", "Space")
        assert found() == (3, 3)
        page.select_option("#category", "second")
        assert found() == (0, 0)
        page.select_option("#category", "<i>first</i>")
        page.fill("#search", "LOCKER 113")
        assert found() == (1, 1)


def test_markup_in_a_question_an_answer_or_a_reply_is_shown_and_not_run(site, browser):
    with opened(browser, site / "bm25/report.html") as page:
        page.locator("#list summary").first.press("Enter")
        page.wait_for_selector("#list .body")
        shown = page.locator("#list > details").first.inner_text()
        assert shown.count(MARKUP) == 2
        assert shown.count("<b>Because.</b>") == 2
        assert "Evidence: [2023-05-10 Wed 00:00] user: Locker 100 opens with code-0." in shown
        assert page.locator("img, b, i").count() == 0


def test_the_report_of_all_of_locomo_is_small_and_lists_every_question(data, tmp_path):
    bench.retrieve(data / "locomo10.json.gz", tmp_path, system="window")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(page.encode()) < 10_000_000
    questions = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])[
        "questions"
    ]
    assert len(questions) == 1986
    assert not any(question.get("omitted") for question in questions)
