"""The optimiser: a DSPy program and its examples as a tuning task."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import dspy
from dspy.teleprompt import Teleprompter
from pydantic_core import to_jsonable_python

from coevolve.api.engine import EvolutionEngine, Place
from coevolve.api.events import Callback
from coevolve.api.kinds.tune import TuneTask
from coevolve.core.errors import InputError
from coevolve.dspy.metric import Metric
from coevolve.dspy.student import OBJECTIVE, Student
from coevolve.tuning.copies import IDS
from coevolve.tuning.run import Run

# With no budget given: enough to score a handful of rewrites on every example, and to judge the best.
TRIALS_AN_EXAMPLE, FEWEST_TRIALS = 10, 300


class Coevolve(Teleprompter):  # type: ignore[misc]
    """Tunes the instructions of each predictor in a program, from that predictor's own inputs and outputs.

    `metric` is a DSPy metric, which may return `dspy.Prediction(score=, feedback=)`. `reflection_lm` rewrites the
    instructions: a `dspy.LM`, or any model that a task takes, and by default DSPy's configured one. A reply that DSPy
    cannot parse scores `failure_score`. `budget` and `search` are a task's keys, in which a trial is one example run
    once. `out` and `callback` are as in `EvolutionEngine.run`.
    """

    def __init__(
        self,
        metric: Callable[..., Any],
        *,
        reflection_lm: Any = None,
        failure_score: float = 0.0,
        budget: Mapping[str, float] | None = None,
        search: Mapping[str, Any] | None = None,
        out: Place | None = None,
        callback: Callback | None = None,
    ) -> None:
        self.metric, self.reflection_lm, self.failure_score = metric, reflection_lm, failure_score
        self.budget, self.search, self.out, self.callback = budget, search, out, callback

    def compile(
        self,
        student: dspy.Module,
        *,
        trainset: Iterable[dspy.Example],
        teacher: None = None,
        valset: Iterable[dspy.Example] | None = None,
    ) -> dspy.Module:
        """A copy of the student with the best instructions, and the `EvolutionResult` as its `coevolve_result`.

        The verdict rests on `valset`, which the search never uses, or else on a share of `trainset` that is held out.
        If the best is shown to be worse there, the copy keeps the student's instructions.
        """
        if teacher is not None:
            raise InputError("Coevolve makes no use of a teacher. Give the stronger model as reflection_lm.")
        trained, held = _named(trainset, "trainset"), _named(() if valset is None else valset, "valset")
        if not trained:
            raise InputError("trainset is empty. Give some dspy.Examples; a verdict needs about 30 more, held out.")
        examples = trained | held
        scored = Student(student, Metric(self.metric), examples, self.failure_score)
        marks = {name: {"is_holdout": name in held} if held else {} for name in examples}
        task = TuneTask(
            pipeline=partial(_pipeline, scored, scored.fingerprint),
            cases=[{"id": name, **_fields(example), **marks[name]} for name, example in examples.items()],
            components=scored.components(),
            objectives={OBJECTIVE: "max"},
            models={"prompt": self._rewriter(student)},
            budget=self.budget or {"trials": max(FEWEST_TRIALS, TRIALS_AN_EXAMPLE * len(examples))},
            search=self.search,
            processes=False,
        )
        result = EvolutionEngine().run(task, out=self.out, callback=self.callback)
        program = scored.instructed(result.best_config) if result.best_config else student.deepcopy()
        program.coevolve_result, program._compiled = result, True
        return program

    def _rewriter(self, student: dspy.Module) -> Any:
        lm = self.reflection_lm or dspy.settings.lm or student.predictors()[0].lm
        if lm is None:
            raise InputError("No model is set. Call dspy.configure(lm=dspy.LM(...)) first.")
        if not isinstance(lm, dspy.BaseLM):
            return lm

        def rewrite(prompt: str) -> Any:
            # The journal replays what was paid for. DSPy's cache would give two equal requests the same rewrite.
            output = lm(prompt, cache=False)[0]
            return (output.get("text") if isinstance(output, dict) else output) or ""

        rewrite.__name__ = lm.model
        return rewrite


def _pipeline(student: Student, fingerprint: str, config: Mapping[str, Any], case: Mapping[str, Any], run: Run) -> Any:
    """A resume looks at a pipeline's bound arguments, so a new `fingerprint` has it score again."""
    return student.score(config, case["id"], run)


def _named(examples: Iterable[dspy.Example], name: str) -> dict[str, dspy.Example]:
    named = {f"{name}[{place}]": example for place, example in enumerate(examples)}
    for key, example in named.items():
        if not isinstance(example, dspy.Example):
            raise InputError(f"{key} is a {type(example).__name__}. Give dspy.Example(...).with_inputs(...).")
        try:
            example.inputs()
        except ValueError:
            raise InputError(f'{key} does not say which fields are inputs. Add .with_inputs("question").') from None
    return named


def _fields(example: dspy.Example) -> dict[str, Any]:
    """As plain data, for the split and for the model that rewrites. The program gets the example itself."""
    fields = {f"example_{name}" if name in IDS else name: value for name, value in example.items()}
    return dict(to_jsonable_python(fields, bytes_mode="base64", fallback=str))
