"""`coevolve memory add`, `ask` and `forget`."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coevolve.cli.output import AsJson, say
from coevolve.core.errors import InputError

if TYPE_CHECKING:
    from coevolve.memory import Memory

app = typer.Typer(help="Keep texts in a knowledge memory, and ask it questions.", no_args_is_help=True)

File = Annotated[Path, typer.Option("--db", metavar="FILE", help="The memory's file.")]
Config = Annotated[Path | None, typer.Option(metavar="PATH", help="A run's folder, or its best/config.json.")]
State = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An evolved state. Default: ./evolution_state.json, if it exists.")
]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The chat model's server.")]
KeyVariable = Annotated[str | None, typer.Option(metavar="NAME", help="The variable that holds that server's key.")]
Embedder = Annotated[str | None, typer.Option(metavar="NAME", help="The embedding model. Default: MiniLM, in process.")]
EmbedderUrl = Annotated[str | None, typer.Option(metavar="URL", help="The embedding model's server.")]

DEFAULT_FILE = Path("memory.db")
RECORDS = (".jsonl", ".json", ".csv", ".tsv")


@app.command()
def add(
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT...", help="Each is one source.")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--file", "-f", metavar="FILE", help="A text, or records in JSON Lines or CSV; - is standard input."
        ),
    ] = None,
    db: File = DEFAULT_FILE,
    author: Annotated[str, typer.Option(help='Who "I" is.')] = "",
    title: Annotated[str, typer.Option(help="What the text is about.")] = "",
    section: Annotated[str, typer.Option(help="The thread or meeting that it is part of.")] = "",
    time: Annotated[str | None, typer.Option(metavar="DATE", help="When it was written, as in 2024-03-09.")] = None,
    experience: Annotated[bool, typer.Option("--experience", help="Distil lessons, skills and tools from it.")] = False,
    config: Config = None,
    state: State = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A chat model to help read the texts.")] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    embedder: Embedder = None,
    embedder_url: EmbedderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Interpret texts and store them. What is already stored is not stored twice."""
    given = [*map(_not_a_file, texts or ()), *(source for path in files or () for source in _read(path))]
    if not given:
        raise InputError("There is nothing to add. Give a text, or a file with --file.")
    models = _chat("default", model, base_url, api_key_env) | _embedding(embedder, embedder_url)
    with _open(db, config, state, models) as memory:
        ids = memory.add(given, author=author, title=title, section=section, time=time, experience=experience)
        totals = {"sources": len(memory.sources()), "facts": len(memory.facts())}
    if as_json:
        print(json.dumps({"ids": ids, **totals}))
    else:
        say("\n".join(ids))
        say(f"{db} now holds sources: {totals['sources']:,}; facts: {totals['facts']:,}.", aside=True)


@app.command()
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    db: File = DEFAULT_FILE,
    token_budget: Annotated[int | None, typer.Option(metavar="N", help="The most tokens of context.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DATE", help='When it is asked, for "last week".')] = None,
    config: Config = None,
    state: State = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A chat model to answer.")] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    embedder: Embedder = None,
    embedder_url: EmbedderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print the model's answer, or with no model, what the memory recalls."""
    models = _chat("answer", model, base_url, api_key_env) | _embedding(embedder, embedder_url)
    with _open(_existing(db), config, state, models) as memory:
        answer = memory.ask(question, token_budget=token_budget, time=time)
    context = answer.context
    if as_json:
        found = {"context": context.text, "tokens": context.tokens, "sources": context.sources}
        excerpts = [asdict(excerpt) for excerpt in context.excerpts]
        print(json.dumps({"answer": answer.text, "model": answer.model, **found, "excerpts": excerpts}, default=str))
    elif not context.excerpts:
        say("Nothing stored bears on that.", aside=True)
    else:
        say(answer.text if answer.model else context.text)
        say(f"Tokens of context: {context.tokens}; sources: {len(context.sources)}.", aside=True)


@app.command()
def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="The ids that add printed.")] = None,
    db: File = DEFAULT_FILE,
    author: Annotated[str | None, typer.Option(help="Only this author's.")] = None,
    section: Annotated[str | None, typer.Option(help="Only this section's.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Only those written earlier.")] = None,
    as_json: AsJson = False,
) -> None:
    """Erase the sources that meet every condition given, and all that was drawn from them."""
    with _open(_existing(db), None, None, {}) as memory:
        count = memory.forget(ids or None, author=author, section=section, before=before)
    say(json.dumps({"forgotten": count}) if as_json else f"Sources forgotten: {count}.")


def _open(db: Path, config: Path | None, state: Path | None, models: dict[str, Any]) -> "Memory":
    from coevolve.memory import Memory

    return Memory(db, config=config, state=state, models=models)


def _existing(db: Path) -> Path:
    if not db.expanduser().exists():
        raise InputError(f"There is no memory at {db}. Make one with `coevolve memory add`, or name one with --db.")
    return db


def _not_a_file(text: str) -> str:
    """Storing a file's name is never what was meant."""
    if os.path.isfile(text):
        raise InputError(f"{text} is a file. To store what it holds, write --file {text}.")
    return text


def _read(path: Path) -> list[Any]:
    from coevolve.api.files.cases import read_cases
    from coevolve.api.files.text import read_text
    from coevolve.memory.sources import as_source

    if str(path) == "-":
        return [sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")]
    records = read_cases(path) if path.suffix.lower() in RECORDS else [read_text(path)]
    for number, record in enumerate(records, 1):
        as_source(record, f"{path}: record {number}" if len(records) > 1 else str(path))
    return records


def _chat(role: str, name: str | None, base_url: str | None, api_key_env: str | None) -> dict[str, Any]:
    if name is None and (base_url or api_key_env):
        raise InputError("--base-url and --api-key-env belong to a chat model. Name it with --model.")
    return {} if name is None else {role: {"name": name, "base_url": base_url, "api_key_env": api_key_env}}


def _embedding(name: str | None, base_url: str | None) -> dict[str, Any]:
    spec = {key: value for key, value in {"name": name, "base_url": base_url}.items() if value}
    return {"embedding": spec} if spec else {}
