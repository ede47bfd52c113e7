import ast
import asyncio
import gc
import time

from coevolve.programs.repository.layout import Layout
from coevolve.programs.repository.task.threads import in_thread


def test_threads_can_parse_at_once_while_the_collector_runs_python_code():
    def let_another_thread_run(phase, info):
        time.sleep(0)

    async def parse_at_once():
        return await asyncio.gather(*(in_thread(lambda: ast.parse("x = [[f(1)]]\n" * 3000)) for _ in range(4)))

    gc.callbacks.append(let_another_thread_run)
    try:
        trees = asyncio.run(parse_at_once())
    finally:
        gc.callbacks.remove(let_another_thread_run)
    assert [len(tree.body) for tree in trees] == [3000] * 4


def test_a_stray_init_file_does_not_make_src_a_package():
    stray = Layout.of(["src/__init__.py", "src/pkg/__init__.py", "src/pkg/a.py"])
    assert stray.module("src/pkg/a.py") == "pkg.a"
    assert Layout.of(["src/__init__.py", "src/a.py"]).module("src/a.py") == "src.a"
