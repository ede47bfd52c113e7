import http.client
import socket
import struct

import pytest

from coevolve.report.charts import MOST_CANDIDATES
from coevolve.report.server import LiveView
from coevolve.report.summary import ending
from coevolve.report.words import plain
from coevolve.store.reader import Reader
from tests.support.journals import HOSTILE, MadeUpRun
from tests.support.pages import POINTS, served, written

pytestmark = pytest.mark.xdist_group("chromium")


def test_the_page_opens_with_the_answer(tmp_path, visit):
    MadeUpRun(tmp_path).grow(5).finish()
    page = visit(written(tmp_path))
    top = page.inner_text("header")
    for part in ("Improved", "0.5 → 0.75", "95% interval 0.125 to 0.375", "cost unknown", "had stopped gaining"):
        assert part in top
    assert page.inner_text("header .warning") == "plain"
    assert page.inner_text("#changed .added").startswith("+LEVEL")
    assert "the reply was cut off" in page.inner_text("#failures")
    assert page.locator("#history svg").count() == page.locator("#grids table").count() == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("change.patch", "--- a/shop.py\n+++ b/shop.py\n@@ -1 +1 @@\n-slow()\n+quick()\n"),
        ("test_evolved.py", "quick()\n"),
    ],
)
def test_a_repository_run_shows_the_file_that_it_delivers(tmp_path, visit, name, text):
    MadeUpRun(tmp_path).grow(2).finish({name: text})
    changed = visit(written(tmp_path)).inner_text("#changed")
    with Reader.open(tmp_path) as reader:
        printed = "\n".join(line for _, line in ending(reader, tmp_path))
    assert f"best/{name}" in changed
    assert all("quick()" in each and "LEVEL" not in each for each in (changed, printed))


def test_a_click_in_the_lineage_shows_the_text_the_diff_and_the_exchange(tmp_path, visit):
    best = MadeUpRun(tmp_path).grow(5).finish().best
    page = visit(written(tmp_path))
    assert page.locator(f"#lineage {POINTS}").count() == 3 * (1 + 4 * 4)
    page.click(f'#lineage {POINTS}[aria-label*="{best}"]')
    assert page.inner_text("#detail h2") == f"program {best[:8]}"
    assert "LEVEL" in page.inner_text("#detail pre.text")
    assert page.inner_text("#detail .removed").startswith("-LEVEL")
    assert page.locator("#detail pre.exchange").all_text_contents() == ["Improve this. plain", "My reply. plain"]
    page.click("#detail tr:has-text('prompt') button")
    assert page.inner_text("#detail h2").startswith("prompt ")


def test_a_click_on_the_pareto_front_shows_that_configuration(tmp_path, visit):
    member = MadeUpRun(tmp_path, kind="config").grow(10).finish().front[-1]
    page = visit(written(tmp_path))
    page.click(f'#pareto {POINTS}[aria-label*="{member}"]')
    with Reader.open(tmp_path) as reader:
        assert f"search.level: {reader.candidate(member).values['search.level']:.6g}" in page.inner_text("#detail")


@pytest.mark.parametrize("kind", ["program", "config"])
def test_text_from_users_and_models_stays_text(tmp_path, visit, kind):
    MadeUpRun(tmp_path, kind=kind, text=HOSTILE).grow(4).finish()
    page = visit(written(tmp_path))
    page.click("header button")
    assert plain(HOSTILE) in page.text_content("#detail")
    assert page.text_content("header .warning") == plain(HOSTILE)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.evaluate("window.broken") is None


def test_the_page_follows_the_colour_scheme(tmp_path, visit):
    MadeUpRun(tmp_path).grow(2).finish()
    pages = [visit(written(tmp_path), color_scheme=scheme) for scheme in ("light", "dark")]
    backgrounds = [page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages]
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(18, 21, 27)"]


def test_a_large_run_gives_a_bounded_page_that_keeps_the_champion(tmp_path, visit):
    best = MadeUpRun(tmp_path, slots=20).grow(60).finish().best
    page = visit(written(tmp_path))
    assert page.locator(f"#lineage {POINTS}").count() == MOST_CANDIDATES
    assert page.locator(f'#lineage {POINTS}[aria-label*="{best}"]').count() == 1
    assert "600 of 3,543 candidates" in page.inner_text("#lineage")


@pytest.mark.parametrize(
    ("method", "path", "host", "status"),
    [
        ("GET", "/", "localhost:1", 200),
        ("GET", "/", "example.invalid", 403),
        ("GET", "/", "localhost.example.invalid", 403),
        ("GET", "/run.db", "127.0.0.1", 404),
        ("POST", "/", "127.0.0.1", 501),
    ],
)
def test_the_live_view_serves_only_its_page_and_only_by_a_loopback_name(tmp_path, method, path, host, status):
    MadeUpRun(tmp_path).grow(1).finish()
    with served(tmp_path) as server:
        assert server.server_address[0] == "127.0.0.1"
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request(method, path, headers={"Host": host})
        assert connection.getresponse().status == status


def test_a_browser_that_leaves_before_the_reply_prints_nothing(tmp_path, capsys):
    MadeUpRun(tmp_path).grow(1)
    with LiveView(tmp_path, 0) as server:
        with socket.create_connection(server.server_address) as browser:
            browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            browser.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # Closing resets it.
            request = server.get_request()
        server.process_request_thread(*request)
    assert capsys.readouterr().err == ""
