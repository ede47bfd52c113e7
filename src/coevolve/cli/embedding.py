"""`coevolve embedding`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coevolve.cli.output import AsJson, say
from coevolve.core.errors import InputError, Outage

if TYPE_CHECKING:
    from coevolve.models.embedding_spec import EmbeddingSpec

log = logging.getLogger("coevolve")

RETRIES = 2  # Someone is waiting for the answer.


def embedding(
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A hub model, a folder, or the server's name for it. Default: MiniLM."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server.")] = None,
    api_key_env: Annotated[str | None, typer.Option(metavar="VAR", help="The variable that holds its key.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="As the setting of that name in a task.")] = None,
    dimension: Annotated[int | None, typer.Option(help="As the setting of that name in a task.")] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An evolved state. Default: ./evolution_state.json, if it exists."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show an embedding model's max_tokens, ceiling and dimension, and where each comes from."""
    from coevolve.embeddings.factory import open_embedder, unasked_settings
    from coevolve.embeddings.state import read_state

    spec = _spec(name=model, base_url=base_url, api_key_env=api_key_env, max_tokens=max_tokens, dimension=dimension)
    if state is not None and not state.exists():
        log.warning(f"The state {state} does not exist, so nothing is evolved. A finished run saves one in best/.")
    evolved = read_state(state)
    try:
        settings = open_embedder(spec, state=evolved).settings
    except Outage as outage:
        log.warning(f"{outage}\nThe model could not be asked, so nothing below is detected or measured.")
        settings = unasked_settings(spec, evolved, log.warning)
    values = {"max_tokens": settings.max_tokens, "ceiling": settings.ceiling, "dimension": settings.dimension}
    if as_json:
        print(json.dumps({name: {"value": each.value, "source": each.source} for name, each in values.items()}))
        return
    say(spec.model, "heading")
    for name, each in values.items():
        say(f"{name:12}{each.value:>6}  {each.source:13}{each.reason}")


def _spec(**options: Any) -> "EmbeddingSpec":
    from pydantic import ValidationError

    from coevolve.models.embedding_spec import EmbeddingSpec

    try:
        return EmbeddingSpec(retries=RETRIES, **{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        option = "".join(f"--{str(name).replace('_', '-')}: " for name in first["loc"][:1])
        rule = first["msg"].removeprefix("Value error, ").replace("needs a name. Add", "needs --model. Give")
        raise InputError(f"{option}{rule}.") from None
