"""`coevolve memory`: add, ask, list, history, export, forget and serve."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coevolve.cli.output import AsJson, destination, say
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
Scope = Annotated[str, typer.Option(metavar="NAME", help="A separate memory within the file, such as one user's.")]
Where = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only the sources with this metadata.")]
Question = Annotated[str, typer.Argument(metavar="QUESTION")]
Asker = Annotated[str, typer.Option(help='Who "I" is in the question.')]

DEFAULT_FILE = Path("memory.db")
# Progress is shown for this much text or more, in steps of this many percent.
LONG_ADD, PERCENT_STEP = 30_000, 5
PREVIEW = 80


@app.command()
def add(
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT...", help="Each is one source.")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--file",
            "-f",
            metavar="FILE",
            help="A document, a folder of them, or records in JSON Lines or CSV; - is standard input.",
        ),
    ] = None,
    db: File = DEFAULT_FILE,
    author: Annotated[str, typer.Option(help='Who "I" is.')] = "",
    title: Annotated[str, typer.Option(help="What the text is about.")] = "",
    section: Annotated[str, typer.Option(help="The thread or meeting that it is part of.")] = "",
    time: Annotated[str | None, typer.Option(metavar="DATE", help="When it was written, as in 2024-03-09.")] = None,
    experience: Annotated[bool, typer.Option("--experience", help="Distil lessons, skills and tools from it.")] = False,
    source_id: Annotated[str, typer.Option("--id", help="The text's id. A stored source with it is replaced.")] = "",
    metadata: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Data of your own.")] = None,
    scope: Scope = "",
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
    given = [*map(_not_a_file, texts or ()), *(each for path in files or () for each in _read(path, db, bool(title)))]
    if not given:
        raise InputError("There is nothing to add. Give a text, or a file with --file.")
    if source_id and len(given) > 1:
        raise InputError(f"--id names one source, but there are {len(given)}. Add them one at a time.")
    given = [each | {"id": source_id} for each in given] if source_id else given
    about: dict[str, Any] = {"author": author, "title": title, "section": section, "time": time, "scope": scope}
    about |= {"experience": experience, "metadata": _pairs(metadata, "--metadata")}
    models = _chat("default", model, base_url, api_key_env) | _embedding(embedder, embedder_url)
    with _open(db, config, state, models) as memory:
        ids = memory.add(given, **about, progress=_progress())
        totals = {"sources": len(memory.sources(scope=scope)), "facts": len(memory.facts(scope=scope))}
    if as_json:
        print(json.dumps({"ids": ids, **totals}))
    else:
        say("\n".join(ids))
        holder = f"The scope {scope}" if scope else db
        say(f"{holder} now holds sources: {totals['sources']:,}; facts: {totals['facts']:,}.", aside=True)


@app.command()
def ask(
    question: Question,
    db: File = DEFAULT_FILE,
    token_budget: Annotated[int | None, typer.Option(metavar="N", help="The most tokens of context.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DATE", help='When it is asked, for "last week".')] = None,
    author: Asker = "",
    scope: Scope = "",
    where: Where = None,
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
        answer = memory.ask(
            question, token_budget=token_budget, time=time, author=author, scope=scope, where=_pairs(where, "--where")
        )
    context = answer.context
    if as_json:
        found = {"known": answer.known, "context": context.text, "tokens": context.tokens, "sources": context.sources}
        excerpts = [asdict(excerpt) for excerpt in context.excerpts]
        print(json.dumps({"answer": answer.text, "model": answer.model, **found, "excerpts": excerpts}, default=str))
    elif not context.excerpts:
        say("Not known: nothing stored bears on that.", aside=True)
    else:
        if not (answer.known or answer.model):
            say("Not known: nothing stored answers that. This comes nearest.", aside=True)
        say(answer.text if answer.model else context.text)
        say(f"Tokens of context: {context.tokens}; sources: {len(context.sources)}.", aside=True)


@app.command()
def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="The ids that add printed.")] = None,
    db: File = DEFAULT_FILE,
    author: Annotated[str | None, typer.Option(help="Only this author's.")] = None,
    section: Annotated[str | None, typer.Option(help="Only this section's.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Only those written earlier.")] = None,
    scope: Scope = "",
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """Erase the sources that meet every condition given, and all that was drawn from them."""
    with _open(_existing(db), None, None, {}) as memory:
        count = memory.forget(
            ids or None, author=author, section=section, before=before, scope=scope, where=_pairs(where, "--where")
        )
    say(json.dumps({"forgotten": count}) if as_json else f"Sources forgotten: {count}.")


@app.command("list")
def list_sources(db: File = DEFAULT_FILE, scope: Scope = "", where: Where = None, as_json: AsJson = False) -> None:
    """List the stored sources: id, time, title, author and the start of the text."""
    from coevolve.memory.sources import as_record

    with _open(_existing(db), None, None, {}) as memory:
        sources, scopes = memory.sources(scope=scope, where=_pairs(where, "--where")), memory.scopes()
    if as_json:
        print(json.dumps({"sources": list(map(as_record, sources)), "scopes": scopes}))
        return
    for source in sources:
        text = " ".join(": ".join(filter(None, [source.title, source.author, source.text])).split())
        day = source.time.date() if source.time else "-"
        say(f"{source.id}  {day!s:10}  {text[:PREVIEW]}{'...' * (len(text) > PREVIEW)}")
    say(f"Sources: {len(sources):,}; other scopes: {len(set(scopes) - {scope}):,}.", aside=True)


@app.command()
def history(
    question: Question,
    db: File = DEFAULT_FILE,
    author: Asker = "",
    scope: Scope = "",
    embedder: Embedder = None,
    embedder_url: EmbedderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print every version of the fact that best answers a question, oldest first."""
    with _open(_existing(db), None, None, _embedding(embedder, embedder_url)) as memory:
        revisions = memory.history(question, author=author, scope=scope)
    if as_json:
        print(json.dumps({"history": list(map(asdict, revisions))}, default=str))
        return
    for each in revisions:
        replaced = f" (replaced by {each.replaced_by})" if each.replaced_by else ""
        say(f"{each.source}  {each.time.date() if each.time else '-'!s:10}  {each.text}{replaced}")
    if not revisions:
        say("Not known: nothing stored bears on that.", aside=True)


@app.command()
def export(
    db: File = DEFAULT_FILE,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope. Default: every scope.")] = None,
    where: Where = None,
) -> None:
    """Write the sources as JSON Lines, which `add --file` reads back."""
    from coevolve.memory.sources import as_record

    if out and out.resolve() == db.expanduser().resolve():
        raise InputError(f"--out is the memory itself, {db}. Name another file, such as sources.jsonl.")
    with _open(_existing(db), None, None, {}) as memory, destination(out) as file:
        for each in memory.scopes() if scope is None else [scope]:
            for source in memory.sources(scope=each, where=_pairs(where, "--where")):
                print(json.dumps(as_record(source)), file=file)


@app.command()
def serve(
    db: File = DEFAULT_FILE,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Hold the client to this scope.")] = None,
    config: Config = None,
    state: State = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A chat model to help read the texts.")] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    embedder: Embedder = None,
    embedder_url: EmbedderUrl = None,
) -> None:
    """Offer add, search and forget to an MCP client, on standard input and output."""
    from coevolve.memory.serving import mcp_server

    models = _chat("default", model, base_url, api_key_env) | _embedding(embedder, embedder_url)
    with _open(db, config, state, models) as memory:
        mcp_server(memory, scope).run("stdio")


def _open(db: Path, config: Path | None, state: Path | None, models: dict[str, Any]) -> "Memory":
    from coevolve.memory import Memory

    return Memory(db, config=config, state=state, models=models)


def _existing(db: Path) -> Path:
    if not db.expanduser().exists():
        raise InputError(f"There is no memory at {db}. Make one with `coevolve memory add`, or name one with --db.")
    return db


def _not_a_file(text: str) -> dict[str, Any]:
    """Storing the name of a file or a folder is never what was meant."""
    if os.path.isfile(text) or (os.sep in text and os.path.isdir(text)):
        kind = "file" if os.path.isfile(text) else "folder"
        raise InputError(f"{text} is a {kind}. To store what it holds, write --file {text}.")
    return {"text": text}


def _read(path: Path, db: Path, titled: bool) -> list[dict[str, Any]]:
    from coevolve.api.files.sources import read_sources

    if str(path) == "-":
        return [{"text": sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")}]
    return read_sources(path, home=db.expanduser().parent, titled=titled)


def _pairs(given: list[str] | None, flag: str) -> dict[str, Any]:
    """A key that is given several times has a list of values."""
    values: dict[str, list[str]] = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} is {pair!r}. Write it like {flag} project=atlas.")
        values.setdefault(key, []).append(value)
    return {key: own if len(own) > 1 else own[0] for key, own in values.items()}


def _progress() -> Callable[[int, int], None]:
    shown = -PERCENT_STEP

    def show(done: int, total: int) -> None:
        nonlocal shown
        percent = 100 * done // total
        if total >= LONG_ADD and percent // PERCENT_STEP > shown // PERCENT_STEP:
            shown = percent
            say(f"Read {percent}% of {total:,} characters.", aside=True)

    return show


def _chat(role: str, name: str | None, base_url: str | None, api_key_env: str | None) -> dict[str, Any]:
    if name is None and (base_url or api_key_env):
        raise InputError("--base-url and --api-key-env belong to a chat model. Name it with --model.")
    return {} if name is None else {role: {"name": name, "base_url": base_url, "api_key_env": api_key_env}}


def _embedding(name: str | None, base_url: str | None) -> dict[str, Any]:
    spec = {key: value for key, value in {"name": name, "base_url": base_url}.items() if value}
    return {"embedding": spec} if spec else {}
