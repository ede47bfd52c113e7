import asyncio

import pytest

from coevolve.core.errors import InputError
from coevolve.sandbox.lean import Lean
from tests.support.lean import LEAN, needs_lean

UNCHECKED = """
import Lean
open Lean
set_option debug.skipKernelTC true in
run_meta addDecl (.thmDecl {name := `wrong, levelParams := [], type := mkConst ``False, value := mkConst ``trivial})
theorem anything : 1 = 2 := wrong.elim
"""


def check(sandbox, snippet, **options):
    return asyncio.run(Lean(sandbox, program=LEAN, **options).check(snippet))


@needs_lean
def test_true_theorems_are_proved_and_named(sandbox):
    snippet = (
        "def double : Nat → Nat | 0 => 0 | n + 1 => double n + 2\n"
        "theorem double_eq (n : Nat) : double n = 2 * n := by induction n <;> simp [double] <;> omega\n"
        "example (p : Prop) : p ∨ ¬p := Classical.em p\n"
    )
    proof = check(sandbox, snippet)
    assert (proof.proved, proof.theorems) == (True, ("double_eq", "example_1")), proof.messages


@needs_lean
@pytest.mark.parametrize(
    ("snippet", "told"),
    [
        ("\ntheorem wrong (n : Nat) : n < n := by omega", "line 2: error: omega"),
        ("#guard_msgs (drop warning) in\ntheorem wrong : 1 = 2 := sorry", "sorry"),
        ("axiom magic : False\ntheorem wrong : 1 = 2 := magic.elim", "added axioms: magic"),
        ("#exit\ntheorem wrong : 1 = 2 := rfl", "no theorem"),
        (UNCHECKED, "kernel did not confirm"),
    ],
    ids=["false", "a hushed sorry", "an axiom", "an early exit", "the kernel turned off"],
)
@pytest.mark.slow
def test_what_is_not_a_proof_is_unproved_and_the_model_is_told_why(sandbox, snippet, told):
    proof = check(sandbox, snippet)
    assert not proof.proved
    assert told in proof.messages


@needs_lean
def test_a_snippet_cannot_read_a_file_or_run_for_ever(confined, tmp_path):
    (tmp_path / "anchor.py").write_text("the answer")
    read = check(confined, f'#eval IO.FS.readFile "{tmp_path}/anchor.py"')
    assert "permission denied" in read.messages
    assert "the answer" not in read.messages
    endless = "partial def spin (n : Nat) : Nat := spin (n + 1)\n#eval spin 0"
    assert "CPU time" in check(confined, endless, seconds=1).messages


def test_a_missing_lean_gives_its_install_command(sandbox):
    with pytest.raises(InputError, match="conda install"):
        Lean(sandbox, program="no-such-lean")
