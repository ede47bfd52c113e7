"""Scripts as data: parsing, mutation and shrinking, with no sandbox."""

import ast
import re
from random import Random

import pytest

from coevolve.mutators.inputs.patterns import sample
from coevolve.programs.repository.arguments import Arguments
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.recording import Recorded, Recording
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.shrinking import shrink
from coevolve.programs.repository.surface import Api, Class, Parameter, Signature
from coevolve.programs.repository.variation import ScriptMutator, watching_arguments

SCRIPTS = [
    "from m import f\nf([1, -2.5], {'a': (1,)}, key=lambda x: x[0] > 3)",
    "from m import Box\nbox = Box('a')\nbox['k'] = {1}\ndel box['k']\n(-1) ** box\nbox[1:2, 3]\n(box + 1).put(b'x')",
    "import math\nfrom m import f\nf(*[1], **{'a': math.pi})\nf(float('nan'), [y for y in (1, 2)], f'{math.e}')",
    "limit = 3\ndef keep(x):\n    return x < limit\nkeep.label = 'k'\nfrom m import f\nf(keep)",
]


def parameter(name, default="", hint=""):
    return Parameter(name, "POSITIONAL_OR_KEYWORD", default, hint)


PUT = Signature("put", (parameter("item", hint="int"),), ("m.py", 9), kind="method", owner="Box")
API = Api(
    (
        Signature(
            "f", (parameter("items"), parameter("n", "1"), parameter("strict", "False")), ("m.py", 1), "from m import f"
        ),
        Signature("Box", (parameter("text", hint="str | None"),), ("m.py", 5), "from m import Box"),
    ),
    {"Box": Class("Box", "from m import Box", ("Box",), (PUT,), ())},
)


def mutator(*texts):
    cases = [Recorded(Script.parse(text), "test", True) for text in texts]
    return ScriptMutator(Recording(cases, (), {}, API), Focus((), {}, ()), Random(0))


@pytest.mark.parametrize("text", SCRIPTS)
def test_a_script_keeps_its_meaning_as_text(text):
    def statements(source):
        return sorted(map(ast.dump, ast.parse(source).body))

    assert statements(Script.parse(text).text) == statements(text)


@pytest.mark.parametrize("text", ["f(", "import os", "from m import *\nf()"])
def test_what_is_no_script_is_refused(text):
    with pytest.raises(ValueError, match="The script"):
        Script.parse(text)


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("from m import f\nf('a._b', key=1).__len__()", True),
        ("from m import _f\n_f()", False),
        ("from m._impl import f\nf()", False),
        ("from m import f  # private\nf()", False),
        ("from m import f\nf()._cache", False),
        ("from m import f\nf(_depth=1)", False),
    ],
)
def test_a_script_is_public_unless_it_uses_a_private_name(text, public):
    assert Script.parse(text).public is public


def test_every_mutant_is_a_script():
    varying = mutator(*SCRIPTS)
    for text in SCRIPTS:
        script = Script.parse(text)
        for turn in range(400):
            script = varying.vary(script if turn % 8 else Script.parse(text), ["Box"])
            assert Script.parse(watching_arguments(script).text).steps


def test_mutation_changes_data_options_and_calls():
    call, box = "from m import f\nf([1, 2])", "from m import Box\nBox('a')"
    varying = mutator(call, box)
    calls = {varying.vary(Script.parse(call)).steps[0].source for _ in range(400)}
    assert "f([])" in calls
    assert any("strict=True" in each for each in calls)
    assert any(re.search(r"\.put\(-?\d+\)", varying.vary(Script.parse(box), ["Box"]).text) for _ in range(50))


def test_what_a_test_does_with_an_object_is_done_with_others_of_its_type():
    varying = mutator()
    varying.learn_uses(Script.parse("from m import Box, f\nbox = Box('a')\nf(box, n=2)"), ["Box", "int"], near=True)
    children = [varying.vary(Script.parse("from m import Box\nBox('b')"), ["Box"]).text for _ in range(60)]
    assert any(each.endswith("box1 = Box('b')\nf(box1, n=2)") for each in children)


@pytest.mark.parametrize(("text", "wanted"), [("1.2", "1.2.0"), ("a or (b)", "a or ((b))"), ("x = [1]", "x = []")])
def test_a_text_is_varied_within_its_format(text, wanted):
    script = Script.parse(f"from m import Box\nBox({text!r})")
    varying = mutator(script.text)
    assert any(varying.vary(script).steps[0].source == f"Box({wanted!r})" for _ in range(1500))


def test_shrinking_drops_steps_options_and_data():
    script = Script.parse(
        "from m import f, Box\nbox = Box('a')\nbox.put(1)\ndata = [5, 77, 9]\nf(data, n=4, strict=True)"
    )

    def first_failing(scripts):
        return next((at for at, each in enumerate(scripts) if re.search(r"77.*strict=True", each.text, re.S)), None)

    assert shrink(script, first_failing).text == "from m import f\nf([77], strict=True)"


@pytest.mark.parametrize(
    ("call", "unusual"),
    [
        ("f([])", False),
        ("f([None])", True),
        ("f('ab')", True),
        ("f([1], n=0.5)", True),
        ("Box(None)", False),
        ("Box(1)", True),
    ],
)
def test_a_value_is_unusual_unless_a_test_a_default_or_a_hint_has_its_kind(call, unusual):
    arguments = Arguments(API, [Script.parse("from m import f\nf([1, 2])")])
    assert arguments.is_unusual(Script.parse(f"from m import f, Box\n{call}"), misused=False) is unusual


@pytest.mark.parametrize("pattern", [r"[a-f0-9]{2,4}(?:\.\d+)?", r"(ab|c)+-\1", r"v?\w+\s[x-z]*"])
def test_samples_match_their_pattern(pattern):
    samples = {sample(pattern, Random(seed)) for seed in range(50)}
    assert len(samples) > 5
    assert all(re.fullmatch(pattern, each) for each in samples)
