"""The report's page in a real browser."""

import os
import time
from itertools import pairwise
from unittest.mock import patch

import pytest

pytest.importorskip("playwright", reason="the browser tests are run by `nox -s browser`")

from rematch_core.api import DAY
from rematch_core.services.costs import LEDGER
from rematch_core.testing.sandbox import Sandbox
from support.browser import CHROMIUM, chromium
from support.lakes import live_in
from support.places import SHARED
from support.records import ran, typed, work

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")

MARKUP = (
    """no, stop: </q><script>document.title='ran'</script><img src="beacon.png"> & {{ 7 """
    """* 7 }} is wrong"""
)
UNBROKEN = f"no, that is wrong: {'very_long_name' * 15}"
#: Elements that reach past the side of the window, or past the card that they are in.
OVERFLOWING = """() => [...document.body.querySelectorAll('*')].filter(element => {
    const box = element.getBoundingClientRect()
    const limit = (element.closest('section, .tiles div') ?? document.documentElement).getBoundingClientRect()
    const cut = element.clientWidth && element.matches('q, p, dd, h1') && element.scrollWidth > element.clientWidth
    return box.width && (cut || box.left < limit.left - 1 || box.right > limit.right + 1)
}).map(element => element.outerHTML.slice(0, 80))"""  # noqa: E501


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("report"))
    with patch.dict(os.environ, sandbox.env, clear=True):
        if SHARED.is_dir():
            sandbox.run("learn", "--no-model", SHARED / "histories")
        repo = sandbox.repo("a_repository_with_a_long_name_and_no_break", "pnpm-lock.yaml")
        live_in(sandbox, repo)
        for text in (MARKUP, UNBROKEN) * 2:
            sandbox.store_session(repo, [typed("go"), *ran("ls"), typed(text)])
        work(sandbox, "reflect")
        sandbox.create(repo, "n" * 60, "When writing <b>markup</b>, close each tag.")
        with sandbox.app() as app:
            app.store.ensure(LEDGER)
            for age in range(29):
                app.store.put(
                    "model_calls",
                    at=time.time() - age * DAY,
                    purpose="edit",
                    tokens=age**4,
                    outcome="ok",
                )
        sandbox.run("report", "--html", "report.html")
    return (sandbox.home / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, address):
    def open_page(**options):
        # Without its content policy, so that the page is seen to need none.
        page = browser.new_page(bypass_csp=True, **options)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        return page, requests

    return open_page


def test_markup_in_a_prompt_or_an_entry_stays_text(visit):
    page, _ = visit()
    assert MARKUP in page.locator("q").all_inner_texts()
    assert (
        "When writing <b>markup</b>, close each tag."
        in page.locator(".description").all_inner_texts()
    )
    assert (page.locator("script, img, .description b").count(), page.title()[:14]) == (
        0,
        "rematch report",
    )


def test_no_request_leaves_the_page(visit, address):
    page, requests = visit()
    page.wait_for_load_state("networkidle")
    assert requests == [address]
    assert page.locator("[src], [href]:not([href^='#'])").count() == 0


@pytest.mark.parametrize("width", [320, 390, 770, 1280])
def test_nothing_overflows(visit, width):
    page, _ = visit(viewport={"width": width, "height": 800})
    assert UNBROKEN in page.locator("q").all_inner_texts()
    assert (page.evaluate("document.documentElement.scrollWidth"), page.evaluate(OVERFLOWING)) == (
        width,
        [],
    )
    for chart in page.locator(".bars").all():
        labels = [label.bounding_box() for label in chart.locator("span").all()]
        assert all(left["x"] + left["width"] + 2 < right["x"] for left, right in pairwise(labels))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_page_follows_the_theme(visit, theme):
    page, _ = visit(color_scheme=theme)
    red = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
    paper = page.evaluate(red, "backgroundColor")
    ink = page.evaluate(red, "color")
    assert (paper - ink if theme == "light" else ink - paper) > 180


def test_a_repeated_correction_leads_to_its_entry_with_the_before_and_after(visit):
    page, _ = visit()
    page.evaluate("document.querySelectorAll('.entry').forEach(entry => entry.open = false)")
    page.get_by_role("link", name="use-pnpm").click()
    shown = page.locator(".entry[open]").inner_text()
    assert all(part in shown for part in ("Kept 4 clean sessions", "5 in 5", "0 in 5", "helped"))
