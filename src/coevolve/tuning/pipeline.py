"""A user's function as a scorer: its own metrics are taken as they are, and its answers are judged."""

import asyncio
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from coevolve.core.context import Context
from coevolve.core.identity import Json, content_id
from coevolve.core.space import flat
from coevolve.core.text import clipped
from coevolve.core.trial import FREE, OK, Trial
from coevolve.core.usage import Budget, Usage
from coevolve.tuning.cases import EXPECTATION, DataCase
from coevolve.tuning.executor import PipelineExecutor
from coevolve.tuning.goal import EFFICIENCY, MISSING, Objectives
from coevolve.tuning.invocation import Invocation
from coevolve.tuning.judge.component import refuse_own_judge
from coevolve.tuning.judge.judges import Judge, JudgedAnswer
from coevolve.tuning.judge.score import Unscored
from coevolve.tuning.outcome import LARGEST, PipelineOutcome
from coevolve.tuning.retrying import Retrier
from coevolve.tuning.scorer import UNSCORED, Config
from coevolve.tuning.trace import LONGEST_TEXT, stored

# Quick trials travel together, in batches of about this many seconds, which is all that a crash can then cost.
BATCH_SECONDS, LARGEST_BATCH = 0.2, 100
LONGEST_ANSWER, LONGEST_CONTEXT = 2000, 50_000
SEEN = "The pipeline scores some cases itself, and so sees what they expect. It cannot also have an answer judged."
# Objectives that a pipeline may leave to the judge, besides the dimensions of a rubric.
JUDGED = frozenset(
    {
        "score",
        "quality",
        "efficiency",
        EFFICIENCY,
        "match",
        "token_f1",
        "topics",
        "entities",
        "required_facts",
        "nothing_forbidden",
    }
)


@dataclass(frozen=True, kw_only=True)
class Judging:
    """With `always`, every answer is judged. Otherwise one is judged where the pipeline leaves an objective open.

    `free` are the components that evolve.
    """

    appoint: Callable[[], Judge]
    always: bool = False
    dimensions: Sequence[str] = ()
    free: Sequence[str] = ()

    @cached_property
    def judge(self) -> Judge:
        """Appointed only when needed: a task that judges nothing may have several default models."""
        return self.appoint()


class PipelineScorer:
    """Fits `tuning.scorer.Scorer`. `asking` is the likely cost of the pipeline's own calls in one trial.

    A trial keeps its trace only where there are `prompts`, the dotted names of those that a model may rewrite.
    """

    def __init__(
        self,
        executor: PipelineExecutor,
        *,
        fingerprint: Mapping[str, str],
        goal: Objectives,
        judging: Judging,
        seed: int,
        budget: Budget,
        asking: Usage = FREE,
        prompts: Sequence[str] = (),
    ) -> None:
        self._prompts = prompts
        self._executor, self._goal, self._judging, self._seed = executor, goal, judging, seed
        self._may_judge = judging.always or bool({*JUDGED, *judging.dimensions} & set(goal.names))
        self.fingerprint = {**fingerprint, "judge": judging.judge.fingerprint if self._may_judge else ""}
        self.cost = asking + (judging.judge.estimate() if judging.always or "quality" in goal.names else FREE)
        self._hiding = True if judging.always else None if self._may_judge else False
        # Under a cap on calls, who gets the last one must not depend on how trials were batched.
        self._capped = budget.caps_calls
        self._probing = asyncio.Lock()
        self._retrier = Retrier()
        self._paying = False
        self._seconds = BATCH_SECONDS

    @property
    def batch_size(self) -> int:
        if self._capped or self._paying:
            return 1
        return max(1, min(int(BATCH_SECONDS / max(self._seconds, 1e-9)), LARGEST_BATCH))

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        if self._hiding is None and any(case.fields.keys() & EXPECTATION for case in cases):
            outcomes = [await self._probe(config, case, repeat, context) for case in cases]
        else:
            outcomes = await self._sit_unless_seen(config, cases, repeat, context)
        for outcome in outcomes:
            self._seconds += (outcome.seconds - self._seconds) * (1 if self._seconds == BATCH_SECONDS else 0.1)
            self._paying |= outcome.usage != FREE
        values = flat(config) if self._prompts else {}
        prompts = {name: values[name] for name in self._prompts}
        return [await self._trial(each, case, prompts, context) for each, case in zip(outcomes, cases, strict=True)]

    async def _sit(
        self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context, *, hide: bool
    ) -> list[PipelineOutcome]:
        whose = content_id(self._seed, config, repeat)
        invocations = [
            Invocation(
                pickle.dumps((config, case.question if hide else case.fields)),
                int(content_id(whose, case.id)[:8], 16),
                repeat,
            )
            for case in cases
        ]
        return await self._retrier.sit(partial(self._executor.sit, context=context), invocations)

    async def _sit_unless_seen(
        self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context
    ) -> list[PipelineOutcome]:
        """Many pipelines score themselves by a field `expected`, so it is shown until one gives an answer to judge.
        That answer is then asked for again, without."""
        hide = bool(self._hiding)
        outcomes = await self._sit(config, cases, repeat, context, hide=hide)
        for place, (case, seen) in enumerate(zip(cases, outcomes, strict=True)):
            if not hide and self._hiding is not False and self._to_judge(seen) and case.question != case.fields:
                self._hiding = True
                [blind] = await self._sit(config, [case], repeat, context, hide=True)
                outcomes[place] = replace(blind, usage=seen.usage + blind.usage)
        return outcomes

    async def _probe(self, config: Config, case: DataCase, repeat: int, context: Context) -> PipelineOutcome:
        """A pipeline may see what its cases expect only if it scores itself, and only a call can tell whether it does.

        So the first call is made without. Unless that gives an answer to judge, it is made again with.
        """
        async with self._probing:
            if self._hiding is None:
                [blind] = await self._sit(config, [case], repeat, context, hide=True)
                if self._to_judge(blind):
                    self._hiding = True
                    return blind
                [sighted] = await self._sit(config, [case], repeat, context, hide=False)
                if self._to_judge(sighted):
                    return blind
                self._hiding = False if sighted.status == OK else None
                return replace(sighted, usage=blind.usage + sighted.usage) if blind.usage != FREE else sighted
        [outcome] = await self._sit(config, [case], repeat, context, hide=bool(self._hiding))
        return outcome

    def _to_judge(self, outcome: PipelineOutcome) -> bool:
        if outcome.answer is None or not self._may_judge:
            return False
        return self._judging.always or None in self._goal.read(Trial(metrics=outcome.metrics))

    async def _trial(
        self, outcome: PipelineOutcome, case: DataCase, prompts: Mapping[str, str], context: Context
    ) -> Trial:
        detail = _detail(outcome, prompts)
        trial = Trial(outcome.status, outcome.metrics, outcome.feedback, outcome.usage, outcome.seconds, detail)
        if broken := [name for name in outcome.unusable if name in (*self._goal.names, "score")]:
            return replace(
                trial,
                status="not_finite",
                feedback=f"The pipeline's {broken[0]} is NaN, infinite or beyond {LARGEST:g}.",
            )
        if trial.ok and self._to_judge(outcome):
            trial = await self._judged(trial, outcome, case, context)
        if trial.ok and (gap := self._goal.lacking(trial)):
            return replace(trial, status=MISSING, feedback=gap)
        return trial

    async def _judged(self, trial: Trial, outcome: PipelineOutcome, case: DataCase, context: Context) -> Trial:
        refuse_own_judge(self._judging.free)
        if self._hiding is False and case.fields.keys() & EXPECTATION:
            return replace(
                trial,
                status="bad_result",
                feedback=SEEN,
            )
        counted = outcome.metrics.get("context_tokens", outcome.metrics.get("tokens"))
        answer = JudgedAnswer(outcome.answer or "", outcome.context, None if counted is None else round(counted))
        score = await self._judging.judge.score(case.fields, answer, context)
        self._paying |= self._judging.judge.estimate() != FREE
        if isinstance(score, Unscored):
            return replace(trial, status=UNSCORED, feedback=score.reason)
        metrics = {
            **trial.metrics,
            **score.metrics,
            **({"score": score.quality} if "score" in self._goal.names else {}),
        }
        feedback = "\n".join(filter(None, [trial.feedback, score.rationale]))
        return replace(
            trial,
            metrics=metrics,
            feedback=feedback,
            detail={**trial.detail, **score.detail, "judge": self._judging.judge.label},
        )


def _detail(outcome: PipelineOutcome, prompts: Mapping[str, str]) -> Json:
    detail: dict[str, Json] = {} if outcome.answer is None else {"answer": clipped(outcome.answer, LONGEST_ANSWER)}
    if outcome.context:
        detail["context"] = clipped(outcome.context, LONGEST_CONTEXT)
    if prompts and outcome.output:
        detail["output"] = clipped(outcome.output, LONGEST_TEXT)
    if prompts and outcome.trace:
        detail["trace"] = stored(outcome.trace, prompts)
    return detail or None
