import asyncio
from dataclasses import replace

import pytest

from coevolve.authoring.allowance import Allowance
from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.templating import Templates
from coevolve.core.chat import Reply
from coevolve.core.errors import BudgetReached, InputError
from coevolve.core.execution import Proof
from coevolve.core.usage import Budget
from tests.support.engine import lent_context
from tests.support.scripted import ONE_CALL, Scripted, block, edit

GOOD = block("x = 2")
TWO_SUBTASKS = '<subtask name="a">Write a.</subtask>\n<subtask name="b">Write b.</subtask>'
BRIEF = Brief(
    template="subtask",
    values={"name": "whole", "description": "Improve x.", "purpose": ""},
    parent=Draft.of("x = 1\n", "python"),
    purpose="Counting sheep.",
)


@pytest.fixture
def write(tmp_path):
    def run(model, *, budget=None, prover=None, templates=None, brief=BRIEF, **limits):
        author = Author(Templates(templates), Allowance(**limits), prover)
        with lent_context(tmp_path, budget=budget) as context:
            return asyncio.run(author.write(brief, model, context))

    return run


async def needs_math(draft, context):
    if "import math" not in draft.text:
        raise Unusable("load", "NameError: name 'math' is not defined")


def test_a_repair_turn_sees_the_error_and_edits_the_last_draft(write):
    model = Scripted(block("x = math.pi"), edit("x = math.pi", "import math\nx = math.pi"))
    written = write(model, brief=replace(BRIEF, check=needs_math))
    assert written.draft.text == "import math\nx = math.pi\n"
    assert "'math' is not defined" in model.requests[1].turns[2]
    assert (written.unusable, written.usage) == (("load",), ONE_CALL * 2)


def test_a_repair_may_edit_the_original_instead(write):
    assert write(Scripted(block("x = ("), edit("x = 1", "x = 3"))).draft.text == "x = 3\n"


@pytest.mark.parametrize("repairs", [0, 1, 3])
def test_repairs_are_bounded(write, repairs):
    written = write(Scripted("No."), repairs=repairs)
    assert (written.draft, written.cause, written.usage.calls) == (None, "no_answer", repairs + 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (block("x = (1)  # Much better."), "unchanged"),
        (block("return 3"), "syntax"),
        (block("x = '\x00'"), "syntax"),
        (block(" "), "empty"),
        (Reply(GOOD, "cut_off", ONE_CALL), "cut_off"),
    ],
)
def test_a_reply_that_is_not_worth_running_never_reaches_the_check(write, reply, cause):
    async def check(draft, context):
        pytest.fail("The draft was run.")

    assert write(Scripted(reply), brief=replace(BRIEF, check=check), repairs=0).cause == cause


@pytest.mark.parametrize("finish", ["refused", "rejected"])
def test_a_refusal_is_not_paid_for_again(write, finish):
    written = write(Scripted(Reply("No.", finish, ONE_CALL)))
    assert (written.cause, written.usage.calls) == (finish, 1)


def test_a_repair_that_the_budget_cannot_cover_is_not_sent(write):
    model = Scripted("No.")
    with pytest.raises(BudgetReached):
        write(model, budget=Budget(calls=2))
    assert len(model.requests) == 2


def delegating(request):
    if "Your part: whole" not in request.turns[0]:
        return block("def a(): ...") if "Write a." in request.turns[0] else "I cannot."
    return TWO_SUBTASKS if len(request.turns) == 1 else GOOD


def test_subtasks_are_checked_and_handed_back_to_merge(write):
    model = Scripted(delegating)
    written = write(model, repairs=1)
    merge = model.requests[-1].turns[-1]
    assert "def a(): ..." in merge
    assert "could not be written" in merge
    assert "Counting sheep." in model.requests[1].turns[0]
    assert (written.draft.text, written.usage.calls, written.unusable) == ("x = 2\n", 5, ("no_answer",) * 2)


def test_subtasks_are_written_at_the_same_time(write):
    both = asyncio.Barrier(2)

    class Meeting(Scripted):
        async def complete(self, request):
            if "Your part: whole" not in request.turns[0]:
                await asyncio.wait_for(both.wait(), 30)
            return await super().complete(request)

    assert write(Meeting(delegating), repairs=0).draft


@pytest.mark.parametrize(
    ("limits", "calls"),
    [
        ({"depth": 0}, 1),
        ({"width": 1}, 1),
        ({"turns": 0}, 1),
        ({"depth": 1, "turns": 1}, 2 + 2),
        ({"depth": 1, "turns": 2}, 3 + 2 * 2),
        ({"depth": 2, "turns": 1}, 2 + 2 * (2 + 2)),
    ],
)
def test_a_model_that_only_delegates_is_stopped_by_depth_width_and_turns(write, limits, calls):
    written = write(Scripted(TWO_SUBTASKS), repairs=0, **limits)
    assert (written.cause, written.usage.calls) == ("over_limit", calls)


def test_a_reply_that_copies_the_request_buys_no_subtask(write):
    written = write(Scripted(lambda request: request.turns[0].partition("## How to reply")[2]), repairs=0)
    assert (written.cause, written.usage.calls) == ("no_answer", 1)


def test_edits_are_offered_only_for_a_long_text(write):
    model = Scripted(GOOD)
    write(model)
    write(model, brief=replace(BRIEF, parent=Draft.of("x = 1\n" * 200, "python")))
    assert ["SEARCH" in request.turns[0] for request in model.requests] == [False, True]


def test_help_is_offered_only_where_it_is_allowed(write):
    model = Scripted(GOOD)
    write(model)
    write(model, depth=0, prover=object())
    offers = [("<subtask" in request.turns[0], "<lean>" in request.turns[0]) for request in model.requests]
    assert offers == [(True, False), (False, True)]


def test_a_resumed_conversation_asks_neither_the_model_nor_the_prover_again(write):
    class Prover:
        checked = 0

        async def check(self, snippet):
            self.checked += 1
            return Proof(False, f"{snippet}: unsolved goals")

    model, prover = Scripted("<lean>theorem t</lean>", GOOD), Prover()
    assert write(model, prover=prover) == write(model, prover=prover)
    assert "theorem t: unsolved goals" in model.requests[1].turns[-1]
    assert (len(model.requests), prover.checked) == (2, 1)


def test_template_syntax_in_a_text_stays_text(write):
    model = Scripted(GOOD)
    write(model, brief=replace(BRIEF, values={**BRIEF.values, "description": "{{ 6 * 7 }} {% if"}))
    assert "{{ 6 * 7 }} {% if" in model.requests[0].turns[0]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "templates").mkdir()
    return tmp_path / "templates"


def test_a_tasks_template_replaces_the_shipped_one_and_can_build_on_it(write, own):
    (own / "reply_format.jinja").write_text('Rhyme. {% include "default/reply_format.jinja" %}')
    model = Scripted(GOOD)
    write(model, templates=own)
    assert "Rhyme. ## How to reply" in model.requests[0].turns[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("subtsk.jinja", "", r"Did you mean subtask\.jinja"),
        ("subtask.jinja", "\n{% if %}", r"subtask\.jinja:2: Expected"),
        ("subtask.jinja", "\n\n{{ nme }}", r"subtask\.jinja:3: 'nme' is undefined\. It is given: .*name"),
    ],
)
def test_a_faulty_template_is_named_before_any_call(write, own, name, text, message):
    (own / name).write_text(text)
    model = Scripted(GOOD)
    with pytest.raises(InputError, match=message):
        write(model, templates=own)
    assert not model.requests
