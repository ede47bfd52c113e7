"""A DSPy program under other instructions, scored on one example."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import dspy
from dspy.utils.exceptions import AdapterParseError, LMAuthError, LMBillingError

from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import content_id
from coevolve.dspy.metric import Metric
from coevolve.tuning.fingerprint import fingerprint_of
from coevolve.tuning.run import Run

OBJECTIVE, PARAMETER = "metric", "instructions"
# A copy of a program may be dear, and a few configurations are scored at a time.
COPIES_KEPT = 16


class Student:
    """Each predictor is a component with one prompt. DSPy's settings are taken as they are now, since trials run on
    other threads, which a `dspy.context` does not reach."""

    def __init__(
        self, program: dspy.Module, metric: Metric, examples: Mapping[str, dspy.Example], failure_score: float
    ) -> None:
        if not isinstance(program, dspy.Module) or not program.predictors():
            raise InputError("The student has no predictor to tune. Give a dspy.Module that holds one.")
        self._program, self._metric, self._examples, self._failure_score = program, metric, examples, failure_score
        self._settings = dict(dspy.settings.copy())
        self._predictors = {_component(name): predictor for name, predictor in program.named_predictors()}
        self._shared_copy = lru_cache(COPIES_KEPT)(self._copy)

    @property
    def fingerprint(self) -> str:
        """Of all that a score depends on besides the instructions and the example."""
        parts = [fingerprint_of(self._metric.function), fingerprint_of(type(self._program).forward)]
        for predictor in self._predictors.values():
            lm = predictor.lm or self._settings["lm"]
            options = {name: value for name, value in (lm.kwargs if lm else {}).items() if not name.startswith("api_")}
            parts.append(repr([predictor.signature, predictor.demos, predictor.config, lm and lm.model, options]))
        return content_id(parts, self._failure_score)

    def components(self) -> dict[str, Any]:
        return {name: {"parameters": {PARAMETER: _prompt(each.signature)}} for name, each in self._predictors.items()}

    def instructed(self, config: Mapping[str, Any]) -> dspy.Module:
        return self._copy(*self._instructions(config))

    def _instructions(self, config: Mapping[str, Any]) -> list[str]:
        return [config[name][PARAMETER] for name in self._predictors]

    def _copy(self, *instructions: str) -> dspy.Module:
        program = self._program.deepcopy()
        for predictor, text in zip(program.predictors(), instructions, strict=True):
            predictor.signature = predictor.signature.with_instructions(text)
        return program

    def score(self, config: Mapping[str, Any], example: str, run: Run) -> dict[str, Any]:
        """What a pipeline returns. All that DSPy paid for on the way is reported, the metric's own calls too."""
        trial = ExampleTrial(self._shared_copy(*self._instructions(config)), self._metric, self._failure_score)
        with dspy.context(**self._settings), dspy.track_usage() as tracker:
            try:
                return dict(trial(self._examples[example]))
            except (LMAuthError, LMBillingError) as error:
                # The error's text may quote the key.
                raise Outage(f"DSPy's model refused a call with {type(error).__name__}. Check the account.") from None
            finally:
                _report(run, [usage for each in tracker.usage_data.values() for usage in each], trial.history)


class ExampleTrial(dspy.Module):  # type: ignore[misc]
    """A module, so that DSPy puts each model call under it, with its cost, in `history`."""

    def __init__(self, program: dspy.Module, metric: Metric, failure_score: float) -> None:
        super().__init__()
        self.program, self.metric, self.failure_score = program, metric, failure_score

    def forward(self, example: dspy.Example) -> dict[str, Any]:
        trace: list[Any] = []
        try:
            with dspy.context(trace=trace):
                prediction = self.program(**example.inputs())
        except AdapterParseError as error:
            calls = [self._call(step) for step in trace]
            calls.append({"prompt": self._prompt_name(error.signature), "output": error.lm_response})
            feedback = f"A reply could not be parsed into the fields {', '.join(error.signature.output_fields)}."
            return {OBJECTIVE: self.failure_score, "feedback": feedback, "trace": calls}
        with dspy.context(trace=[]):
            score, feedback = self.metric.rate(example, prediction)
            calls = [self._call(step) for step in trace]
            for call, step in zip(calls, trace, strict=True):
                if name := self._name(step[0]):
                    own = self.metric.feedback_on(example, prediction, trace, name, step)
                    call["feedback"] = "" if own == feedback else own
        return {OBJECTIVE: score, "feedback": feedback, "output": _text(prediction), "trace": calls}

    def _call(self, step: tuple[Any, Mapping[str, Any], Any]) -> dict[str, str]:
        predictor, inputs, outputs = step
        return {"prompt": self._prompt_name(predictor), "input": _text(inputs), "output": _text(outputs)}

    def _prompt_name(self, caller: Any) -> str:
        return f"{_component(name)}.{PARAMETER}" if (name := self._name(caller)) else ""

    def _name(self, caller: Any) -> str:
        """Of a predictor, or of the one with this signature. Some modules, such as BestOfN, call copies of theirs."""
        named, signature = self.program.named_predictors(), caller if isinstance(caller, type) else caller.signature
        same = [name for name, each in named if each is caller]
        alike = [name for name, each in named if _outline(each.signature) == _outline(signature)]
        return str(next(iter(same + alike), ""))


def _component(predictor: str) -> str:
    """A component's name holds no dot."""
    return predictor.replace(".", "/")


def _outline(signature: Any) -> tuple[str, list[str]]:
    return signature.instructions, list(signature.output_fields)


def _prompt(signature: Any) -> dict[str, Any]:
    reads, writes = ", ".join(signature.input_fields), ", ".join(signature.output_fields)
    description = (
        f"The instructions of a step that is given {reads}, and writes {writes}. The inputs and the format of the "
        "reply are added to the instructions, which need not state them."
    )
    return {"type": "prompt", "default": signature.instructions, "placeholders": [], "description": description}


def _text(fields: Any) -> str:
    if isinstance(fields, Mapping | dspy.Example):
        return "\n".join(f"{name}: {value}" for name, value in fields.items())
    return str(fields)


def _report(run: Run, usages: Sequence[Mapping[str, Any]], history: Sequence[Mapping[str, Any]]) -> None:
    """`usages` are of the calls that DSPy's cache did not answer."""
    if usages:
        tokens = [usage.get("total_tokens") for usage in usages]
        costs = [entry["cost"] for entry in history if entry["usage"]]
        dollars = sum(costs) if len(costs) == len(usages) and None not in costs else None
        run.report(calls=len(usages), tokens=None if None in tokens else sum(filter(None, tokens)), dollars=dollars)
