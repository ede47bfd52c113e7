import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from coevolve import InputError
from coevolve.cli.memory import app
from coevolve.core.blocking import wait_for
from coevolve.memory import Memory

pytestmark = pytest.mark.downloads


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def memory(*arguments):
    """In this process, which has the models loaded."""
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def everything(path):
    with Memory(path) as opened:
        return [source for scope in opened.scopes() for source in opened.sources(scope=scope)]


def test_add_reads_back_what_export_wrote():
    memory("add", "I live in Porto.", "--author", "Ana", "--scope", "ana", "--time", "2024-03-09T10:00+01:00")
    memory("add", "Zoë's restore failed.\n\n  Twice.", "--experience", "--metadata", "team=ops", "--id", "7")
    memory("export", "--out", "all.jsonl")
    memory("add", "--file", "all.jsonl", "--db", "copy.db")
    assert len(everything("copy.db")) == 2
    assert everything("copy.db") == everything("memory.db")


def test_list_and_history_show_one_scope():
    for text in ("I live in Berlin.", "I moved to Lisbon."):
        memory("add", text, "--author", "Ana", "--scope", "ana", "--id", text.split()[-1])
    assert memory("list").stdout == ""
    assert [line.split()[0] for line in memory("list", "--scope", "ana").stdout.splitlines()] == ["Berlin.", "Lisbon."]
    old, new = memory("history", "Where does Ana live?", "--scope", "ana").stdout.splitlines()
    assert old.endswith("I live in Berlin. (replaced by Lisbon.)")
    assert new.endswith("I moved to Lisbon.")
    assert "Not known" in memory("ask", "Where does Ana live?").stderr


def test_a_folder_keeps_its_file_names_and_adding_it_again_replaces_what_changed(tmp_path):
    (tmp_path / "docs/ops").mkdir(parents=True)
    (tmp_path / "docs/logo.png").write_bytes(b"\x89PNG")
    for port in (2525, 2626):
        (tmp_path / "docs/ops/mail.md").write_text(f"# Mail\n\nIt listens on port {port}.\n")
        memory("add", "--file", "docs")
    [found] = json.loads(memory("ask", "Which port?", "--json").stdout)["excerpts"]
    assert (found["place"], found["sources"]) == ("ops/mail.md > Mail", ["docs/ops/mail.md"])
    assert "2626" in found["text"]


def test_export_does_not_write_over_the_memory():
    memory("add", "Tea is hot.")
    with pytest.raises(InputError, match="the memory itself"):
        memory("export", "--out", "memory.db")


def test_an_mcp_client_adds_searches_and_forgets_within_the_scope_that_is_served(tmp_path):
    memory("add", "The key is in the safe.", "--scope", "ben")
    arguments = ["-m", "coevolve", "memory", "serve", "--scope", "ana"]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path, env=dict(os.environ))

    async def talk():
        async with Client(server) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["add", "search", "forget"]
            added = (await client.call_tool("add", {"text": "The key is under the mat."})).structured_content
            found = await client.call_tool("search", {"question": "Where is the key?"})
            assert found.structured_content["context"] == "The key is under the mat."
            assert (await client.call_tool("search", {"question": "Where is the key?", "scope": "ben"})).is_error
            assert "no ISO date" in (await client.call_tool("add", {"text": "a", "time": "soon"})).content[0].text
            return (await client.call_tool("forget", {"ids": [added["id"]]})).structured_content

    assert wait_for(talk()) == {"forgotten": 1}
    assert [source.scope for source in everything("memory.db")] == ["ben"]
