"""The page in headless Chromium. One page serves all the tests, since a browser is slow."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from .kit import SCRIPT, html, played, report, upstream
from .test_drawings import EVENTFUL

pytestmark = pytest.mark.slow

# Where this is set, a missing browser is a failure and not a reason to skip.
REQUIRED = "STEPSTORM_REQUIRE_BROWSER"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
DESKTOP = {"width": 1200, "height": 800}
LONG = EVENTFUL | {"calls": [{"cut": {"at": {"label": "store"}}}, {"action": "resume"}, {}, {}]}

# These take the whole page, so that one call to the browser checks every finding.
STRAYS = """() => [...document.querySelectorAll('.diagram svg, .scroller svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    return [...svg.querySelectorAll('text, .bar, .box, .ring')].filter(part => {
        const box = part.getBoundingClientRect();
        return !box.width || box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    }).map(part => part.outerHTML);
})"""
OVERFULL_BOXES = """() => [...document.querySelectorAll('.box text')].filter(text =>
    text.getBBox().width > text.parentNode.querySelector('rect').getBBox().width
).map(text => text.textContent)"""
DEAD_LINKS = """() => [...document.querySelectorAll('[href^="#"]')]
    .map(link => link.getAttribute('href')).filter(href => !document.getElementById(href.slice(1)))
"""
UNFOLD = "() => document.querySelectorAll('.finding').forEach(finding => finding.open = true)"


@pytest.fixture(scope="module")
def chromium():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        stop = pytest.fail if os.environ.get(REQUIRED) else pytest.skip
        stop("needs Chromium on the PATH: apt-get install chromium")
    return program


@pytest.fixture(scope="module")
def opened(chromium, real, tmp_path_factory):
    """The page, and all that it did on its own: requests, dialogs and console messages."""
    passes = {f"c{number}": "pass" for number in range(40)}
    hostile, *others = real.values()
    findings = (*upstream()[::5], played(LONG, "eventful/long"), *hostile.findings)
    file = tmp_path_factory.mktemp("page") / "report.html"
    file.write_bytes(html([report(passes, findings=findings), *others]).encode())
    # From here on Playwright's event loop is running, so no scenario can be played.
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        # Without its policy the page has only its escaping to keep a script from running.
        page = browser.new_page(offline=True, bypass_csp=True, viewport=DESKTOP)
        deeds = []
        page.on("request", lambda request: deeds.append(request.url))
        page.on("console", lambda message: deeds.append(message.text))
        page.on("dialog", lambda dialog: (deeds.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        yield page, deeds
        browser.close()


@pytest.mark.long
def test_the_page_loads_nothing_and_runs_nothing(opened):
    page, deeds = opened
    assert deeds == [page.url.partition("#")[0]]
    assert page.evaluate("document.scripts.length") == 0
    for drawing in (".box text", ".lanes span"):
        assert SCRIPT in page.locator(drawing).all_text_contents()


def test_a_cell_of_the_matrix_opens_its_finding_at_the_marked_event(opened):
    page, _ = opened
    assert page.evaluate(DEAD_LINKS) == []
    page.locator("a.chip[title='eventful/long']").click()
    card = page.locator(".finding", has_text="eventful/long")
    assert card.locator(".lead").is_visible()
    assert card.locator(".scroller").evaluate("s => s.scrollWidth > s.clientWidth + 50")
    page.wait_for_function(
        """card => card.querySelector('circle.badge').getBoundingClientRect().right
            < card.querySelector('.scroller').getBoundingClientRect().right""",
        arg=card.element_handle(),
    )


def test_clauses_that_passed_are_folded_until_asked_for(opened):
    page, _ = opened
    passed, failed = (page.locator(f"#run tr.{kind}").first for kind in ("held", "notable"))
    assert (passed.is_visible(), failed.is_visible()) == (False, True)
    page.get_by_label("Show the 40 clauses that passed").check()
    assert passed.is_visible()


def test_every_drawing_stays_inside_its_frame(opened):
    page, _ = opened
    page.evaluate(UNFOLD)
    assert page.locator(".scroller svg").count() >= 8
    assert (page.evaluate(STRAYS), page.evaluate(OVERFULL_BOXES)) == ([], [])


def test_it_follows_the_colour_scheme_and_fits_a_phone(opened):
    page, _ = opened

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness("dark") < 50 < 200 < brightness("light")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size(DESKTOP)
