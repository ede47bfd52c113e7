"""The report as one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from coevolve.core.conclusion import Conclusion
from coevolve.core.text import clipped
from coevolve.report import words
from coevolve.report.changes import changes, delivered
from coevolve.report.charts import LINKS_A_CAUSE, page_data
from coevolve.report.model import report_of
from coevolve.store.reader import Reader

SCRIPTS = ("vendor/vega.min.js", "vendor/vega-lite.min.js", "charts.js", "patch.js", "panel.js", "page.js")
SHORT_CELL = 28


def page(reader: Reader, *, version: str | None = None) -> str:
    """With a `version`, the page is live: it asks its server for the current one, and is patched when that differs."""
    with reader.snapshot():
        report = report_of(reader)
        data = page_data(reader, report) | {"version": version}
    script, digest = _script()
    template = environment(html=True).get_template("page.html.jinja")
    return template.render(report=report, data=data, script=script, digest=digest, live=version is not None)


def card(reader: Reader, conclusion: Conclusion) -> str:
    """The verdict and what changed, as a fragment of HTML."""
    start, best = (reader.candidate(each) if each else None for each in (conclusion.start, conclusion.best))
    template = environment(html=True).get_template("card.html.jinja")
    return template.render(
        verdict=conclusion.verdict,
        changes=delivered(conclusion.files) or changes(start, best, finished=True),
        warnings=reader.warnings().values(),
        usage=reader.usage(),
        report=str(reader.path.with_name("report.html")),
    )


@cache
def environment(*, html: bool) -> Environment:
    made = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: words.plain(value) if type(value) is str else value,
    )
    made.globals.update(words=words, clipped=clipped, long_columns=_long_columns, links_a_cause=LINKS_A_CAUSE)
    return made


def _long_columns(rows: Iterable[Sequence[object]]) -> set[int]:
    """The places of the columns whose text needs room to wrap."""
    return {at for row in rows for at, value in enumerate(row) if isinstance(value, str) and len(value) > SHORT_CELL}


@cache
def _script() -> tuple[Markup, str]:
    """The page's one script, and its hash. The page's policy lets no other run."""
    assets = files(__package__) / "assets"
    text = ";\n".join(assets.joinpath(name).read_text(encoding="utf-8") for name in SCRIPTS)
    return Markup(text), b64encode(sha256(text.encode()).digest()).decode()
