import asyncio
import math
from fractions import Fraction

import numpy as np
import pytest

from coevolve.core.errors import InputError
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import execute_here, isolation_here
from tests.support.sandboxed import execute, outcome


def test_values_cross_both_ways_with_their_types(sandbox):
    value = [(1, 2), {3}, frozenset({b"x"}), 10**50, {(1, 2): None}, Fraction(1, 3), -math.inf, "\ud800"]
    assert repr(outcome(sandbox, "def f(x): return x", value).value) == repr(value)


def test_a_value_larger_than_a_pipe_crosses_both_ways(sandbox):
    numbers = list(range(200_000))
    assert outcome(sandbox, "def f(x): return x[::-1]", numbers).value == numbers[::-1]


def test_numpy_and_scipy_work_on_one_thread(sandbox):
    source = """
        import os, numpy as np
        from scipy.optimize import minimize
        def f(start):
            np.ones((300, 300)) @ np.ones((300, 300))
            return minimize(lambda v: ((v - 2) ** 2).sum(), start).x, os.environ["OPENBLAS_NUM_THREADS"]
    """
    found, threads = outcome(sandbox, source, np.zeros(2), limits=Limits(seconds=20)).value
    assert np.allclose(found, 2, atol=1e-4)
    assert threads == "1"


def test_threads_and_asyncio_work(sandbox):
    source = """
        import asyncio
        def f():
            return asyncio.run(asyncio.to_thread(abs, -3))
    """
    assert outcome(sandbox, source).value == 3


def test_an_exception_is_reported_with_its_line_and_no_path(sandbox):
    failed = outcome(sandbox, "def f(x):\n    return 1 / x\n", 0)
    assert (failed.status, failed.exception) == ("raised", "ZeroDivisionError")
    assert 'File "program.py", line 2, in f\n    return 1 / x' in failed.traceback
    assert "coevolve" not in failed.traceback


@pytest.mark.parametrize(
    ("source", "message"),
    [("def f(:", "SyntaxError"), ("def g(): pass", "no function named f"), ("import absent", "absent"), ("\0", "null")],
)
def test_a_source_that_does_not_load_skips_every_call(sandbox, source, message):
    executed = execute(sandbox, source, (), ())
    assert message in executed.load.message
    assert [one.status for one in executed.outcomes] == ["skipped"] * 2


def test_printed_text_is_credited_to_its_call(sandbox):
    executed = execute(sandbox, "print('loading')\ndef f(x): print(x)", ("a",), ("b",))
    assert [one.printed for one in (executed.load, *executed.outcomes)] == ["loading\n", "a\n", "b\n"]


def test_an_endless_iterator_is_cut(sandbox):
    drained = outcome(sandbox, "from itertools import count as f", limits=Limits(items=3))
    assert (drained.value, drained.truncated) == ([0, 1, 2], True)


def test_random_streams_and_set_order_repeat(sandbox):
    source = "import random\ndef f(): return random.random(), list(set('abcdefgh'))"
    first, second = execute(sandbox, source, (), (), seed=1).outcomes
    assert first.value == second.value == execute_here(Execution(source, [Call("f")], seed=1)).outcomes[0].value
    assert outcome(sandbox, source, seed=2).value != first.value
    assert isolation_here() == sandbox.isolation


def test_a_call_can_be_given_a_stream_of_its_own(sandbox):
    calls = [Call("f", (10**9,), rng=seed) for seed in (1, 1, 2)]
    executed = asyncio.run(sandbox.execute(Execution("def f(rng, n): return rng.randrange(n)", calls)))
    first, again, other = (one.value for one in executed.outcomes)
    assert first == again != other


def test_a_trace_counts_the_lines_of_the_source_and_not_the_driver(sandbox):
    source = "def g(n):\n    for _ in range(n):\n        n += 1\n    return n\n"
    traced = outcome(sandbox, source, trace=True, driver="def f():\n    return g(3)")
    assert traced.lines == {2: 4, 3: 3, 4: 1}
    assert traced.steps == 8


def test_declared_files_can_be_imported_and_opened(sandbox):
    files = {"lib/tools.py": b"FACTOR = 3", "data.txt": b"14"}
    source = "from lib.tools import FACTOR\ndef f(): return FACTOR * int(open('data.txt').read())"
    assert outcome(sandbox, source, files=files).value == 42


def test_a_file_outside_the_scratch_folder_is_refused(sandbox):
    with pytest.raises(InputError, match="outside the task"):
        execute(sandbox, "", files={"../up.py": b""})


def test_trusted_code_imports_its_neighbours_and_writes_no_cache(sandbox, tmp_path):
    (tmp_path / "neighbour.py").write_text("VALUE = 7")
    (tmp_path / "anchor.py").write_text("")
    source = "import neighbour\ndef f(): return neighbour.VALUE, open('neighbour.py').read()"
    assert outcome(sandbox, source, trusted=True, path=str(tmp_path / "anchor.py")).value == (7, "VALUE = 7")
    assert not (tmp_path / "__pycache__").exists()


def test_time_is_measured_outside_so_a_patched_clock_gains_nothing(sandbox):
    source = """
        import time
        clock, time.process_time, time.perf_counter = time.process_time, lambda: 0.0, lambda: 0.0
        def f(seconds):
            start = clock()
            while clock() - start < seconds:
                pass
    """
    quick, slow = execute(sandbox, source, (0,), (0.1,), timed=True).outcomes
    assert 0 < quick.cpu_seconds < 0.05 < slow.cpu_seconds


def test_timed_arguments_cannot_be_read_ahead_of_the_clock(sandbox):
    source = "import select\nEARLY = bool(select.select([3], [], [], 0.1)[0])\ndef f(x): return EARLY"
    assert outcome(sandbox, source, 1).value is True
    assert outcome(sandbox, source, 1, timed=True).value is False


def test_executions_overlap_and_keep_their_own_results(sandbox):
    async def all_at_once():
        batch = [Execution(f"def f(): return {n}", [Call("f")]) for n in range(40)]
        return await asyncio.gather(*map(sandbox.execute, batch))

    assert [executed.outcomes[0].value for executed in asyncio.run(all_at_once())] == list(range(40))
