"""What models really send, through the real command and real HTTP."""

import json

import pytest

from coevolve import EvolutionEngine
from tests.support.chat_server import Say, chat_server
from tests.support.command import coevolve
from tests.support.scripted import block, edit
from tests.support.three_tracks import ONLY_PROGRAMS, climber, rows, track_of, write_task

HEAD, TAIL = (
    "LIMIT = 5  \n\n\ndef pick(n):\n    # EVOLVE-BLOCK-START\n",
    "    # EVOLVE-BLOCK-END\n    return n + gain\n",
)
MARKED = f"{HEAD}    gain = 1\n    spare = 0\n    spare = 0\n{TAIL}"
REPLIES = [
    ("frozen", block(MARKED.replace("LIMIT = 5", "LIMIT = 99").replace("= 1", "= 99"))),
    ("frozen", edit("    return n + gain", "    return n + 99")),
    ("marker", block(MARKED.replace("    # EVOLVE-BLOCK-END\n", "").replace("= 1", "= 99"))),
    ("no_match", edit("    gian = 1", "    gain = 99")),
    ("ambiguous", edit("    spare = 0", "    gain = 99")),
    ("unchanged", block(MARKED.replace("gain = 1", "gain = 1  # 99"))),
    ("cut_off", "<think>I could write\n" + block(MARKED.replace("= 1", "= 99"))),
    ("cut_off", "```python\n" + MARKED.replace("= 1", "= 99")),
    ("cut_off", Say(block(MARKED.replace("= 1", "= 99")), "length")),
    ("no_answer", Say(None)),
    ("", edit("    gain = 1 ", "    gain = 2")),
    ("", block(MARKED.replace("5  ", "5").replace("= 1", "= 3"))),
]


def programs_only(count):
    return ONLY_PROGRAMS | {"program": {"operators": ["model"], "population": count}}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_bad_replies_are_refused_before_they_run_and_counted_by_cause(tmp_path, provider):
    with chat_server([reply for _, reply in REPLIES]) as server:
        keys = {"tracks": programs_only(len(REPLIES)), "authoring": {"repairs": 0}}
        done = coevolve(*write_task(tmp_path, server.spec(provider), generations=1, program=MARKED, **keys))
    causes = [cause for (cause,) in rows(tmp_path, "SELECT cause FROM attempts WHERE generation = 1")]
    assert sorted(causes) == sorted(cause for cause, _ in REPLIES)
    programs = {text for (text,) in rows(tmp_path, "SELECT text FROM programs")}
    assert programs == {MARKED.replace("= 1", f"= {gain}") for gain in (1, 2, 3)}
    assert json.loads(done.stdout)["usage"]["calls"] == len(REPLIES)
    assert "3 cut_off, 2 frozen" in (tmp_path / "run" / "report.html").read_text()


def test_a_missing_import_gets_one_repair_turn_that_sees_the_error_and_is_charged(tmp_path):
    script = [block("def pick(n):\n    return n + math.isqrt(49)"), edit("def pick(n):", "import math\ndef pick(n):")]
    with chat_server([Say(reply, usage=(100, 10)) for reply in script]) as server:
        done = coevolve(*write_task(tmp_path, server.spec(), generations=1, tracks=programs_only(1)))
    assert "name 'math' is not defined" in server.calls[1].turns[-1]
    assert (tmp_path / "run" / "best" / "program.py").read_text().startswith("import math\n")
    assert json.loads(done.stdout)["usage"].items() >= {"calls": 2, "tokens": 220}.items()


def test_all_three_tracks_move_and_each_model_sees_only_what_it_may(tmp_path):
    fenced_prompt = "Reply like this:\n```python\nx = 1\n```\nAim high."
    with chat_server(
        lambda call: f"```\n{fenced_prompt}\n```" if track_of(call) == "prompt" else climber(call)
    ) as server:
        write_task(tmp_path, server.spec(), generations=3)
        result = EvolutionEngine().run(tmp_path, out=tmp_path / "run")
    assert result.verdict == "improved"
    for track in ("prompt", "program", "evaluator"):
        assert any(each.generation > 0 for each in result.elites(track)), track
    assert fenced_prompt in {call.system for call in server.calls}
    sql = "SELECT count(*) FROM programs p JOIN prompts q ON prompt_id = q.id WHERE p.llm_prompt LIKE q.text || '%'"
    assert rows(tmp_path, sql)[0][0] == len(rows(tmp_path, "SELECT id FROM programs")) - 1
    assert not any("secret of the anchor" in call.text for call in server.calls)
    assert {track_of(call) for call in server.calls if "secret of the evaluator" in call.text} == {"evaluator"}


def test_a_track_whose_model_never_answers_usably_says_so(tmp_path):
    with chat_server(lambda call: climber(call) if track_of(call) == "program" else "Sorry.") as server:
        write_task(tmp_path, server.spec(), show_evaluator=True, authoring={"repairs": 0, "evaluator": {"repairs": 1}})
        warnings = " ".join(EvolutionEngine().run(tmp_path, out=tmp_path / "run").warnings)
    assert "prompt track gave no valid offspring (1 no_answer)" in warnings
    assert "evaluator track gave no valid offspring (2 no_answer)" in warnings
    assert [sum(track_of(call) == track for call in server.calls) for track in ("prompt", "evaluator")] == [1, 4]
    assert all("secret of the evaluator" in call.text for call in server.calls if track_of(call) == "program")


def test_a_delegated_helper_is_loaded_in_the_sandbox_and_merged(tmp_path):
    helper = "def bonus():\n    return 7\n"
    script = [
        '<subtask name="bonus">Write bonus().</subtask>',
        block(f"import no_such_module\n{helper}"),
        block(helper),
        block(f"{helper}def pick(n):\n    return n + bonus()"),
    ]
    with chat_server(script) as server:
        write_task(tmp_path, server.spec(), generations=1, tracks=programs_only(1))
        result = EvolutionEngine().run(tmp_path, out=tmp_path / "run")
    assert "No module named 'no_such_module'" in server.calls[2].turns[-1]
    assert helper in server.calls[3].turns[-1]
    assert result.tried(f"{helper}def pick(n): return n + bonus()")
