"""A site that was moved and is served from its own folder alone, in real Chromium."""

import re
import shutil
from urllib.parse import urldefrag

import pytest

from crossjudge import bench
from support.browser import chromium, served, visited
from support.datasets import own_histories
from support.lockers import MARKUP, TEXT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def with_text(lockers):
    bench.report(lockers / "runs", out=lockers / "with text", transcripts=True)
    with served(lockers / "with text") as root:
        yield root


def side_by_side(page):
    page.locator("a[href*=side-by-side]").first.click()
    page.wait_for_selector("#list summary")
    return page


def ids(page):
    return {re.search(r"q\d+", row)[0] for row in page.locator("#list summary").all_inner_texts()}


def test_no_link_or_anchor_is_broken_and_no_file_has_text_or_a_local_path(lockers, browser, tmp_path):
    others = tmp_path / "others"
    bench.sweep(own_histories(tmp_path, 4), others / "sweep", system="bm25", sizes=[0, 1])
    bench.probe_score("example:erasure-clean", others / "erasure")
    bench.publish(lockers / "runs/search", others / "published", conflict_of_interest="None.")
    bench.report(lockers / "runs", others, out=tmp_path / "site")
    site = shutil.move(tmp_path / "site", tmp_path / "moved")
    with served(site) as root, visited(browser, root) as page:
        waiting, seen = [f"{root}index.html"], set()
        while waiting:
            if (address := waiting.pop()) in seen:
                continue
            seen.add(address)
            assert address.startswith(root) and page.request.get(address).ok, address
            if address.endswith(".html"):
                page.goto(address)
                for link in page.locator("a").evaluate_all("links => links.map(a => a.href)"):
                    target, anchor = urldefrag(link)
                    assert not anchor or page.locator(f"[id='{anchor.partition('?')[0]}']").count() == 1, link
                    waiting.append(target)
                assert address.endswith("index.html") or page.locator("a[href$='/index.html']").count()
    pages = {f"{root}{path.relative_to(site).as_posix()}" for path in site.rglob("*.html")}
    assert len(pages) == 7 and pages <= seen
    for file in (path for path in site.rglob("*") if path.is_file()):
        content = file.read_text(encoding="utf-8")
        assert [text for text in (*TEXT, lockers.parent.name) if text in content] == [], file


@pytest.mark.parametrize(("new", "old"), [("mine", "bm25 #2"), ("bm25 #2", "mine")])
def test_side_by_side_lists_what_show_against_lists(lockers, with_text, browser, new, old):
    found = bench.show(lockers / "runs" / new, against=lockers / "runs" / old)
    assert found.better and found.worse and found.invalid
    with visited(browser, with_text) as page:
        side_by_side(page).select_option("#new", new)
        page.select_option("#old", old)
        counts = f"better {len(found.better)}, worse {len(found.worse)}, unchanged {found.unchanged}"
        assert page.inner_text("#summary").startswith(f"{new} against {old}: {counts}")
        for outcome, changes in (("better", found.better), ("worse", found.worse)):
            page.select_option("#change", outcome)
            assert ids(page) == {change.id for change in changes}
        for outcome, count in (("unchanged", found.unchanged), ("invalid", found.invalid)):
            page.select_option("#change", outcome)
            assert page.inner_text("#count") == f"{count} of 70 questions"


@pytest.mark.parametrize("width", [390, 1280])
def test_a_question_side_by_side_has_both_answers_and_leads_to_each_report_and_back(
    with_text, browser, width
):
    with visited(browser, with_text, width) as page:
        side_by_side(page).select_option("#new", "mine")
        page.select_option("#old", "bm25 #2")
        page.select_option("#change", "worse")
        page.locator("#list summary", has_text="q006").click()
        page.reload()
        mine, theirs = page.locator(".side").all()
        assert MARKUP in mine.inner_text() and "did not reach the reader" in mine.inner_text()
        assert "code-6" in theirs.inner_text() and "found at hit 1" in theirs.inner_text()
        assert (mine.bounding_box()["y"] == theirs.bounding_box()["y"]) == (width == 1280)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        mine.locator("a").click()
        page.locator("#list > [open]", has_text="Because.").wait_for()
        page.go_back()
        page.locator("#list > [open] .sides").wait_for()
        assert [page.input_value(f"#{name}") for name in ("new", "old", "change")] == [
            "mine",
            "bm25 #2",
            "worse",
        ]
