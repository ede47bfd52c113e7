"""Callbacks, notebooks, data frames and editors."""

import inspect
from html import escape
from typing import get_type_hints

import pandas
import pytest

from coevolve import (
    EvolutionEngine,
    EvolutionResult,
    GenerationFinished,
    InputError,
    RunFinished,
    RunStarted,
    TuneTask,
    WarningRaised,
)
from coevolve.core.settings import Settings
from tests.support.engine import record
from tests.support.journals import HOSTILE, MadeUpRun


def task(count=40):
    return TuneTask(
        pipeline=lambda config, case: {"error": abs(config["knobs"]["x"] - case["wanted"])},
        cases=[{"id": f"c{number}", "wanted": 0.7 + number / 1000} for number in range(count)],
        components={"knobs": {"parameters": {"x": {"type": "float", "min": 0, "max": 1, "default": 0.1}}}},
        objectives={"error": "min"},
        processes=False,
    )


def test_a_callback_hears_the_start_each_generation_the_warnings_and_the_result(tmp_path):
    events = []
    result = EvolutionEngine(max_generations=2).run(task(12), out=tmp_path, callback=events.append)
    assert (events[0], events[-1]) == (RunStarted(folder=tmp_path, resumed_at=None), RunFinished(result=result))
    assert [event.stats for event in events if isinstance(event, GenerationFinished)] == result.history
    assert {event.message for event in events if isinstance(event, WarningRaised)} == set(result.warnings) != set()


def test_a_callback_that_returns_true_ends_the_search_with_a_verdict_and_a_resume_goes_on(tmp_path):
    engine = EvolutionEngine(max_generations=4)
    stopped = engine.run(task(), out=tmp_path, callback=lambda event: getattr(event, "generation", 0) == 2)
    assert (stopped.stop_reason, stopped.generations_run, stopped.verdict) == ("callback", 2, "improved")
    assert engine.run(task(), out=tmp_path, callback=lambda event: "a logger's receipt").generations_run == 4


def test_a_callback_that_raises_leaves_a_run_that_resumes_as_if_unbroken(tmp_path):
    def callback(event):
        if getattr(event, "generation", 0) == 1:
            raise ConnectionError("The tracker is down.")

    engine = EvolutionEngine(max_generations=3)
    with pytest.raises(ConnectionError, match="tracker"):
        engine.run(task(), out=tmp_path / "broken", callback=callback)
    assert record(engine.run(task(), out=tmp_path / "broken").folder) == record(engine.run(task(), out=tmp_path).folder)


def test_an_async_callback_is_refused(tmp_path):
    async def callback(event): ...

    with pytest.raises(InputError, match="one plain function"):
        EvolutionEngine().run(task(), out=tmp_path, callback=callback)


def test_trials_make_a_data_frame(tmp_path):
    result = EvolutionEngine(max_generations=1).run(task(), out=tmp_path)
    frame = pandas.DataFrame(result.trials())
    assert len(frame) == result.usage.trials
    wanted = 0.7 + frame["case"].str[1:].astype(int) / 1000
    assert list(frame["metric.error"]) == pytest.approx(list((frame["parameter.knobs.x"] - wanted).abs()))
    best = frame[frame["candidate"] == result.best_config.config_id].groupby("split")["metric.error"].mean()
    assert dict(best) == pytest.approx({"train": result.best_config.score, "holdout": result.evidence.after})


def test_a_notebook_shows_the_verdict_and_the_change_and_text_stays_text(tmp_path):
    MadeUpRun(tmp_path, text=HOSTILE).grow(3).finish()
    shown = EvolutionResult(tmp_path)._repr_html_()
    assert all(part in shown for part in ("Improved", "0.5 → 0.75", "+LEVEL", escape("<img src=x"), "report.html"))
    assert "<script" not in shown and "<img" not in shown


def test_the_engines_signature_names_every_setting_with_its_type():
    parameters = inspect.signature(EvolutionEngine).parameters.values()
    named = {each.name: each.annotation for each in parameters if each.kind == each.KEYWORD_ONLY}
    settings = {name: hint for name, hint in get_type_hints(Settings).items() if name in Settings().by_key()}
    assert named == settings | {"selection": settings["selection"] | str}
    with pytest.raises(InputError, match="max_generations"):
        EvolutionEngine(max_generation=3)
