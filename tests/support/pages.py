"""A run's report, as a file, from the live server, or as parsed Markdown."""

import threading
from contextlib import contextmanager

from markdown_it import MarkdownIt

from coevolve.report.page import page
from coevolve.report.server import LiveView
from coevolve.store.reader import Reader

POINTS = "g.mark-symbol.role-mark path"


def written(folder):
    with Reader.open(folder) as reader:
        (folder / "report.html").write_text(page(reader), encoding="utf-8")
    return (folder / "report.html").as_uri()


@contextmanager
def served(folder):
    with LiveView(folder, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def structure(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [each for token in tokens for each in (token, *(token.children or ()))]
