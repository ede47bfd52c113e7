import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve import EvolutionEngine, InputError, TuneTask
from coevolve.core.space import Space
from coevolve.embeddings.evolution import CAPABILITY, embedding_component
from coevolve.embeddings.state import read_state
from tests.support.chat_server import chat_server
from tests.support.command import coevolve
from tests.support.embedding_server import embedder_on, numbered
from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples" / "chunking"
CASES = [{"query": f"w{n}"} for n in range(10)]


def task_on(server, pipeline, **keys):
    keys = {"components": {"embedding": {}}, "models": {"embedding": server.spec()}, "processes": False} | keys
    return TuneTask(pipeline=pipeline, cases=CASES, **keys)


def near_64(config, case, run):
    return -abs(run.embedder.max_tokens - 64)


def larger_is_better(config, case):
    return config["embedding"]["max_tokens"] + config["other"]["x"]


@pytest.mark.parametrize(
    ("ceiling", "steps"), [(512, [32, 64, 128, 256, 512]), (300, [32, 64, 128, 256, 300]), (20, [20])]
)
def test_the_values_are_the_steps_that_fit_and_the_ceiling(ceiling, steps):
    assert list(embedding_component(ceiling).parameters["max_tokens"].choices) == steps


@given(st.integers(8, 10_000), st.one_of(st.integers(-5, 10**6), st.floats(), st.text(max_size=3), st.none()))
def test_no_imported_value_exceeds_the_ceiling(ceiling, value):
    parameter = Space({"embedding": embedding_component()}, ceilings={CAPABILITY: ceiling}).parameters[CAPABILITY]
    assert max(parameter.nearest(value), parameter.default, *parameter.choices) <= ceiling


@pytest.mark.parametrize("declared", [{}, {"parameters": {"max_tokens": {"type": "int", "min": 16, "max": 8192}}}])
def test_no_operator_seed_or_resume_exceeds_the_ceiling(serve, tmp_path, declared):
    server, seen = serve(reported=8192, limit=300), tmp_path / "seen"

    def pipeline(config, case):
        with seen.open("a") as file:
            print(config["embedding"]["max_tokens"], file=file)
        return larger_is_better(config, case)

    components = {"embedding": declared, "other": {"parameters": {"x": {"type": "float", "min": 0, "max": 1}}}}
    task, seeds = task_on(server, pipeline, components=components), [{"embedding": {"max_tokens": 8192}}]
    for ceiling, generations in ((300, 4), (100, 8)):
        server.limit = ceiling
        seen.write_text("")
        result = EvolutionEngine(max_generations=generations, mutation_rate=0.9).run(task, out="run", seeds=seeds)
        assert max(map(int, seen.read_text().split())) == ceiling
        assert result.best_config["embedding"]["max_tokens"] <= ceiling


def test_the_winner_is_saved_and_used_at_the_next_start(serve, tmp_path):
    server = serve()
    EvolutionEngine().run(task_on(server, near_64, state="kept/state.json"), out="run")
    saved = json.loads((tmp_path / "run/best/evolution_state.json").read_text())
    assert saved == json.loads((tmp_path / "kept/state.json").read_text())
    assert (saved["evolution_embedding_max_tokens"], saved["format_version"]) == (64, 1)
    assert (saved["best_config"], saved["model"]["name"]) == ({"embedding": {"max_tokens": 64}}, "embedder")
    assert embedder_on(server, state=read_state("kept/state.json")).max_tokens == 64


def test_a_resume_starts_from_the_state_that_the_run_first_read(serve):
    task = task_on(serve(), near_64, state="state.json")
    first, resumed, fresh = (EvolutionEngine().run(task, out=out) for out in ("run", "run", "next"))
    assert first.evidence == resumed.evidence
    assert first.evidence.before == -448
    assert fresh.evidence.before != -448


def test_an_index_is_built_once_for_each_length_whatever_else_changes(serve):
    server, text = serve(reported=64), numbered(100)

    def pipeline(config, case, run):
        return len(run.embedder.index([text]).search(case["query"], config["search"]["top_k"]))

    components = {"embedding": {}, "search": {"parameters": {"top_k": {"type": "int", "min": 1, "max": 4}}}}
    models = {"embedding": server.spec(cache=False)}
    EvolutionEngine(max_generations=3).run(task_on(server, pipeline, components=components, models=models), out="run")
    assert sum(any(piece.startswith("w0 w1") for piece in batch) for batch in server.batches) == 2


def test_a_space_that_evolves_the_dimension_is_refused(serve):
    components = {"embedding": {"parameters": {"dimension": {"type": "choice", "choices": [32, 64]}}}}
    with pytest.raises(InputError, match=r"embedding\.dimension cannot evolve"):
        EvolutionEngine().run(task_on(serve(), near_64, components=components), out="run")


def test_with_cloud_keys_about_only_the_two_local_servers_are_contacted_and_get_no_key(serve, monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "HF_TOKEN"):
        monkeypatch.setenv(variable, "made-up-secret")
    reached, connect = set(), socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda own, address: reached.add(address) or connect(own, address))

    async def pipeline(config, case, run):
        return len(await run.ask(case["query"])) + float(run.embedder.embed([case["query"]])[0, 0])

    embeddings = serve("ollama", reported=64)
    with chat_server(["Hello"]) as chat:
        models = {"default": chat.spec(), "embedding": embeddings.spec()}
        EvolutionEngine().run(task_on(embeddings, pipeline, models=models), out="run")
    assert {f"http://{host}:{port}/v1" for host, port in reached} == {embeddings.url, chat.url}
    assert chat.calls
    assert "made-up-secret" not in repr([embeddings.requests, [call.headers for call in chat.calls]])


@pytest.mark.downloads
def test_the_example_finds_a_smaller_length_and_the_command_shows_it(tmp_path):
    outcome = json.loads(coevolve("run", EXAMPLE, "--out", tmp_path / "run", "--json").stdout)
    shown = json.loads(coevolve("embedding", "--json", cwd=tmp_path / "run" / "best").stdout)
    assert outcome["verdict"] == "improved"
    assert shown["max_tokens"]["source"] == "evolved"
    assert shown["max_tokens"]["value"] < shown["ceiling"]["value"] == 512
