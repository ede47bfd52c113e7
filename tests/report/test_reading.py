"""The page on a phone, by keyboard, and while its run goes on."""

import pytest

from coevolve.core.conclusion import CounterExample
from tests.support.journals import MadeUpRun
from tests.support.pages import POINTS, served, written

pytestmark = pytest.mark.xdist_group("chromium")
FOCUSED = "document.activeElement"
SELECT = "element => getSelection().selectAllChildren(element)"


def example(run, call):
    return CounterExample(call=call, expected="[(0, 0)]", got=call, program=run.start, generation=1)


def wait_for_generation(page, number):
    page.wait_for_selector(f"body[data-drawn] #facts :text('{number} generations')")


@pytest.mark.parametrize("size", [2, 3000])
def test_counter_examples_can_be_read_on_a_phone(tmp_path, visit, size):
    run, call = MadeUpRun(tmp_path, text="word" * 40).grow(2), f"merge({[(0, 0)] * size})"
    run.counter_examples = [example(run, call)] * 64
    run.finish()
    page = visit(written(tmp_path), viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    cell = page.locator("#counter-examples td").first
    assert cell.bounding_box()["width"] > 300
    assert cell.bounding_box()["height"] < 100
    assert page.locator("#counter-examples").bounding_box()["height"] < 3200
    assert "54 more rows" in page.inner_text("#counter-examples")
    if size > 2:
        cell.locator("summary").click()
    assert call[:500] in cell.inner_text()


def test_every_candidate_can_be_opened_by_keyboard(tmp_path, visit):
    MadeUpRun(tmp_path, kind="config", slots=2).grow(3).finish()
    page = visit(written(tmp_path))
    for _ in range(40):
        if not page.evaluate(f"{FOCUSED}.matches('#candidates summary')"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    opened = set()
    for _ in range(5):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.evaluate(f"{FOCUSED}.id") == "detail"
        opened.add(page.inner_text("#detail h2"))
        page.keyboard.press("Tab")
        assert page.evaluate(f"{FOCUSED}.textContent") == "Close"
        page.keyboard.press("Escape")
        assert page.is_hidden("#detail")
    assert len(opened) == page.locator(f"#lineage {POINTS}").count() == 5


def test_a_live_update_keeps_the_readers_place_selection_zoom_and_focus(tmp_path, visit):
    run = MadeUpRun(tmp_path).grow(4)
    with served(tmp_path) as server:
        page = visit(server.address)
        page.hover("#lineage svg")
        ticks = page.locator("#lineage .role-axis-label")
        whole = ticks.inner_html()
        page.keyboard.down("Shift")
        page.mouse.wheel(0, -600)
        page.keyboard.up("Shift")
        page.wait_for_function(
            "html => document.querySelector('#lineage .role-axis-label').innerHTML != html", arg=whole
        )
        zoomed = ticks.inner_html()
        page.click("#list-program summary")
        link = page.locator("#list-program button").nth(3)
        link.click()
        page.click("#detail summary:text('Reply')")
        link.focus()
        page.eval_on_selector("#candidates h2", SELECT)
        link.evaluate("element => element.scrollIntoView({block: 'center'})")
        place, title = link.bounding_box()["y"], page.inner_text("#detail h2")

        run.counter_examples = [example(run, "double(7)")]
        run.grow(4)
        wait_for_generation(page, 7)
        assert "double(7)" in page.inner_text("#counter-examples")
        assert link.bounding_box()["y"] == pytest.approx(place, abs=2)
        assert link.evaluate(f"element => element === {FOCUSED}")
        assert page.evaluate("getSelection().toString()") == "Candidates"
        assert ticks.inner_html() == zoomed
        assert page.inner_text("#detail h2") == title
        assert "My reply." in page.inner_text("#detail")


def test_the_live_view_shows_the_front_follows_to_the_end_and_says_when_the_server_has_gone(tmp_path, visit):
    run = MadeUpRun(tmp_path, kind="config").grow(6)
    with served(tmp_path) as server:
        page = visit(server.address)
        assert (page.inner_text("h1"), page.inner_text("#connection")) == ("Not finished", "live")
        assert page.locator(f'#pareto {POINTS}[aria-label*="on the front"]').count() > 0
        run.grow(3).finish()
        wait_for_generation(page, 8)
        assert page.inner_text("h1") == "Improved"
    page.wait_for_selector("#connection:text('The server has gone')")
