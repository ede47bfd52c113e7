import pytest

from coevolve import EvolutionEngine
from tests.release.runs import stand_in, task_folder
from tests.support.chat_server import chat_server


@pytest.mark.parametrize("budget", ["{calls: 2}", "{trials: 15}"])
def test_a_budget_that_ends_inside_a_generation_gives_a_finished_run_and_so_does_its_resume(tmp_path, budget):
    with chat_server(stand_in) as server:
        task = task_folder("external", tmp_path, server, own_templates=False)
        with (task / "coevolve.yaml").open("a") as file:
            print("budget:", budget, file=file)
        first, again = (EvolutionEngine().run(task, out=tmp_path / "run") for _ in range(2))
    assert (first.stop_reason, first.verdict) == (again.stop_reason, again.verdict) == ("budget", "improved")
    assert first.usage == again.usage
