"""What people bring: chats, Markdown, metadata and long documents."""

import threading

import pytest

from coevolve import InputError
from coevolve.memory import Memory, knowledge
from coevolve.memory.indexing import parts

pytestmark = pytest.mark.downloads
GUIDE = """\
# Setup

The server needs Python.

## Ports

| Service | Port |
|---|---|
| Mail | 2525 |
| Metrics | 9100 |

## Restarting

```sh
systemctl restart relay
  --no-block
```
"""
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "I keep bees. Suggest a book."}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "assistant", "content": "Try the book The Quiet Hive."},
]


@pytest.fixture
def memory():
    with Memory() as opened:
        yield opened


@pytest.mark.parametrize("chat", [CHAT, {"messages": CHAT}])
def test_chat_messages_are_turns_of_one_thread_and_i_is_who_asks(memory, chat):
    memory.add(chat, author="Ana")
    assert [each.author for each in memory.sources()] == ["system", "Ana", "assistant"]
    assert len({each.section for each in memory.sources()}) == 1
    assert "bees" in memory.ask("What do I keep?", author="Ana").text
    assert "Quiet Hive" in memory.ask("Which book did you suggest?").text


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("mark", '~`^"+')
def test_an_underlined_title_of_restructured_text_is_a_heading_and_opens_no_code(mark, gap):
    text = f"Setup\n=====\n\n1. Ports\n{mark * 8}{gap}Mail uses 2525.\n\nLogs\n{mark * 9}{gap}They rotate daily."
    assert parts.blocks_of(text) == [
        parts.TextBlock("prose", "Mail uses 2525.", ("Setup", "1. Ports")),
        parts.TextBlock("prose", "They rotate daily.", ("Setup", "Logs")),
    ]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Ana left.\n\n~~~\n\nBen came.\n~~~~~~\n\nCara slept.", ["prose", "prose", "prose"]),
        ("Run it so:\n~~~~\nmake\n\nls\n~~~~\n\nBen came.", ["prose", "code", "prose"]),
        ("~~~sh\n\nmake\n~~~\n\nBen came.", ["code", "prose"]),
    ],
)
def test_a_line_of_tildes_is_a_fence_only_if_code_follows_it(text, kinds):
    assert [block.kind for block in parts.blocks_of(text)] == kinds


def test_a_million_characters_on_one_line_are_one_paragraph():
    assert [block.kind for block in parts.blocks_of("word " * 200_000)] == ["prose"]


def test_a_row_comes_with_its_header_and_place_and_code_with_its_lines(memory):
    memory.add(GUIDE, title="guide.md")
    row = memory.retrieve("Which port has the metrics?").excerpts[0]
    assert row.place == "guide.md > Setup > Ports"
    assert row.text.startswith("| Service | Port |\n")
    assert "| Metrics | 9100 |" in row.text
    assert "```sh\nsystemctl restart relay\n  --no-block\n```" in memory.retrieve("How do I restart the relay?").text
    assert [(fact.subject, fact.object) for fact in memory.facts()] == [("the server", "Python")]


def test_metadata_filters_what_is_recalled_listed_and_forgotten(memory):
    memory.add({"id": "a", "text": "The deadline is in May.", "metadata": {"project": "atlas", "tags": ["x", 7]}})
    memory.add({"id": "b", "text": "The deadline is in June."}, metadata={"project": "borealis"})
    [found] = memory.retrieve("When is the deadline?", where={"project": "atlas"}).excerpts
    assert (found.text, found.replaced_by) == ("The deadline is in May.", None)
    assert [each.id for each in memory.sources(where={"project": ["atlas", "borealis"], "tags": "7"})] == ["a"]
    assert memory.forget(where={"project": "borealis"}) == 1
    assert [each.id for each in memory.sources()] == ["a"]


def test_a_source_is_replaced_by_its_id(memory):
    memory.add({"id": "key", "text": "The key is under the mat."})
    memory.add({"id": "key", "text": "The key is in the shed."})
    assert memory.retrieve("Where is the key?").text == "The key is in the shed."


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"role": "user"}, "no content"),
        ({"text": "a", "metadata": [1]}, "mapping of JSON"),
        ({"text": "a", "colour": "red"}, "under metadata"),
        ({"text": "a", "scope": "other"}, "scope 'other'"),
    ],
)
def test_a_bad_source_is_told_its_fix(memory, bad, message):
    with pytest.raises(InputError, match=message):
        memory.add(bad, scope="mine")


def test_a_long_document_shows_progress_and_holds_up_no_question(memory, caplog, monkeypatch):
    monkeypatch.setattr(parts, "PART_CHARACTERS", 40)
    monkeypatch.setattr(knowledge, "STEP_CHARACTERS", 80)
    memory.add("The key is under the mat.")
    reports, answers = [], []

    def progress(done, total):
        if not reports:
            asking = threading.Thread(target=lambda: answers.append(memory.ask("Where is the key?").text))
            asking.start()
            asking.join()
        reports.append(done / total)

    memory.add(" ".join(f"Buoy {number} was checked at dawn." for number in range(20)), progress=progress)
    assert answers == ["The key is under the mat."]
    assert "not yet read to its end" in caplog.text
    assert reports == sorted(reports)
    assert reports[1] < 0.5 < reports[-1] == 1
    assert "Buoy 19" in memory.ask("Was buoy 19 checked?").text
