"""The Jinja templates that word every request, and a task's own versions of them."""

import html
import re
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import content_id
from coevolve.core.text import clipped

SHIPPED = Path(__file__).with_name("templates")
SUFFIX = ".jinja"
KEY = ("templates",)


class Templates:
    """A file in `folder` replaces the shipped one of its name, which it can still reach as "default/NAME.jinja".

    Raises InputError for a file that replaces nothing, unless its name begins with an underscore, or does not compile.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._environment = _shipped() if folder is None else _environment(folder)
        if folder is not None:
            self._check(folder)

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._environment.get_template(name + SUFFIX).render(values).strip()
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if self._folder and Path(frame.filename).parent == self._folder]
            if not own:
                raise
            place = f"{own[-1].filename}:{own[-1].lineno}"
            raise InputError(f"{place}: {error}. It is given: {', '.join(sorted(values))}.", key=KEY) from None

    def fingerprint(self, *names: str) -> str:
        """Changes when the task's own version of one of these templates does."""
        paths = [self._folder / (name + SUFFIX) for name in names] if self._folder else []
        return content_id([path.read_text(encoding="utf-8-sig") for path in paths if path.is_file()])

    def _check(self, folder: Path) -> None:
        known = [path.name for path in SHIPPED.iterdir()]
        if not folder.is_dir():
            raise InputError(f"templates names {folder}, which is not a folder. Make it, or remove the key.", key=KEY)
        for path in sorted(folder.iterdir()):
            if path.name.startswith((".", "_")) or path.is_dir():
                continue
            if path.name not in known:
                raise InputError(f"{path} replaces no template. {did_you_mean(path.name, known)}", key=KEY)
            try:
                self._environment.get_template(path.name)
            except TemplateSyntaxError as error:
                raise InputError(f"{path}:{error.lineno}: {error.message}", key=KEY) from None
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.", key=KEY) from None


def fenced(text: str, language: str = "") -> str:
    """The text in a fence that nothing inside it can close."""
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


@cache
def _shipped() -> Environment:
    return _environment(None)


def _environment(folder: Path | None) -> Environment:
    shipped = FileSystemLoader(SHIPPED)
    own = [FileSystemLoader(folder, encoding="utf-8-sig")] if folder else []
    environment = Environment(
        loader=ChoiceLoader([*own, shipped, PrefixLoader({"default": shipped})]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(fenced=fenced, clipped=clipped, xml=lambda text: html.escape(str(text), quote=False))
    return environment
