"""The report as one HTML file that needs nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from coevolve.report import words
from coevolve.report.charts import page_data
from coevolve.report.model import report_of
from coevolve.store.reader import Reader

SCRIPTS = ("vendor/vega.min.js", "vendor/vega-lite.min.js", "charts.js", "page.js")


def page(reader: Reader, *, version: str | None = None) -> str:
    """With a `version`, the page is live: it asks its server for the current one, and redraws when that differs."""
    with reader.snapshot():
        report = report_of(reader)
        data = page_data(reader, report) | {"version": version}
    script, digest = _script()
    template = environment(html=True).get_template("page.html.jinja")
    return template.render(report=report, data=data, script=script, digest=digest, live=version is not None)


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
    made.globals["words"] = words
    return made


@cache
def _script() -> tuple[Markup, str]:
    """The page's one script, and its hash. The page's policy lets no other run."""
    assets = files(__package__) / "assets"
    text = ";\n".join(assets.joinpath(name).read_text(encoding="utf-8") for name in SCRIPTS)
    return Markup(text), b64encode(sha256(text.encode()).digest()).decode()
