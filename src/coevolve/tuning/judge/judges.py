"""The two judges: a model with a rubric, and code alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Protocol

from coevolve.authoring.fault import Unusable
from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model, Request, identity_of
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.core.text import clipped
from coevolve.core.usage import Usage
from coevolve.models.roles import typical_usage
from coevolve.tuning.expectation import EXPECTATION_FIELDS, examine, expectation
from coevolve.tuning.judge.rubric import Rubric
from coevolve.tuning.judge.score import OutputScore, Unscored, estimated_tokens
from coevolve.tuning.judge.verdicts import Marks, read_verdict

ASKS = 2
TYPICAL_READ, TYPICAL_WRITTEN = 1200, 200


@dataclass(frozen=True, slots=True)
class JudgedAnswer:
    """What a pipeline gave. `context_tokens` is estimated from `context` unless the pipeline counted them."""

    text: str
    context: str = ""
    context_tokens: int | None = None

    @property
    def tokens(self) -> int:
        return estimated_tokens(self.context) if self.context_tokens is None else self.context_tokens


class Judge(Protocol):
    @property
    def label(self) -> str:
        """Who scores, for the report."""

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change a score."""

    def estimate(self) -> Usage:
        """The likely cost of one score."""

    async def score(self, case: Mapping[str, Any], answer: JudgedAnswer, context: Context) -> OutputScore | Unscored:
        """Raises InputError for a case that this judge has no way to score."""


def appoint(models: Sequence[Model], rubric: Rubric, templates: Templates) -> Judge:
    """The judge for the models of the role "judge"."""
    return ModelJudge(sole(models), rubric, templates) if models else CodeJudge()


def sole(models: Sequence[Model]) -> Model:
    if len(models) > 1:
        raise InputError(
            f"The judge's role has {len(models)} models, but scores from different judges do not compare. "
            "Name one as models.judge, or set it to [] to score by code alone.",
            key=("models", "judge"),
        )
    return models[0]


class CodeJudge:
    """Quality is the mean of the checks that the case allows, and 0 with forbidden content."""

    label = "code alone (match, token F1, topics, entities, facts), with no judge model"
    fingerprint = "code"

    def estimate(self) -> Usage:
        return Usage()

    async def score(self, case: Mapping[str, Any], answer: JudgedAnswer, context: Context) -> OutputScore:
        found = examine(case, answer.text)
        if not found.checks:
            raise InputError(
                f"The case {case.get('case_id') or case.get('id') or clipped(case.get('query', ''), 60)!r} expects "
                f"nothing, so code cannot score its answer. Give it one of {', '.join(EXPECTATION_FIELDS)}, "
                "or set models.judge.",
                key=["cases"],
            )
        earned = [value for name, value in found.checks.items() if name != "nothing_forbidden"]
        return OutputScore(
            quality=0.0 if found.forbidden else fmean(earned or [1.0]),
            context_tokens=answer.tokens,
            judged_by="code",
            checks=found.checks,
            rationale=" ".join(found.notes),
        )


@dataclass(frozen=True)
class ModelJudge:
    """Code overrules the model: forbidden content makes quality 0, and completeness is at most the share of the
    required facts that the answer holds. Within a run, one answer to one case is judged once."""

    model: Model
    rubric: Rubric
    templates: Templates

    @property
    def label(self) -> str:
        return self.model.name

    @property
    def fingerprint(self) -> str:
        own = self.templates.fingerprint("judge", "judge_case", "judge_form", "judge_again")
        return content_id(identity_of(self.model), self.rubric.model_dump(), own)

    def estimate(self) -> Usage:
        return typical_usage(self.model, read=TYPICAL_READ, written=TYPICAL_WRITTEN)

    async def score(self, case: Mapping[str, Any], answer: JudgedAnswer, context: Context) -> OutputScore | Unscored:
        marks = await self.marks(case, answer, context)
        if isinstance(marks, Unscored):
            return marks
        found, dimensions = examine(case, answer.text), dict(marks.dimensions)
        if "completeness" in dimensions:
            dimensions["completeness"] = min(dimensions["completeness"], found.checks.get("required_facts", 1.0))
        return OutputScore(
            quality=0.0 if found.forbidden else self.rubric.quality(dimensions),
            context_tokens=answer.tokens,
            judged_by=self.model.name,
            dimensions=dimensions,
            checks=found.checks,
            rationale=" ".join(filter(None, [marks.rationale, *found.notes])),
            suggestions=marks.suggestions,
            confidence=marks.confidence,
        )

    async def marks(self, case: Mapping[str, Any], answer: JudgedAnswer, context: Context) -> Marks | Unscored:
        """The model's own verdict. An unreadable one is asked for once more."""
        dimensions = self.rubric.dimensions
        examples = [
            _exhibit(each, JudgedAnswer(str(each["answer"]), str(each.get("context") or "")))
            | {"rating": each["rating"]}
            for each in self.rubric.examples
        ]
        system = self.templates.render("judge", prompt=self.rubric.prompt, dimensions=dimensions, examples=examples)
        turns = [self.templates.render("judge_case", case=_exhibit(case, answer))]
        while True:
            reply = await context.ask(self.model, Request(tuple(turns), system), shared_as="judge")
            if reply.finish == "rejected":
                return Unscored(f"The judge would not take the request: {reply.text}")
            try:
                if reply.finish != "complete":
                    raise Unusable(reply.finish, f"The verdict was {reply.finish.replace('_', ' ')}.")
                return read_verdict(reply.text, dimensions)
            except Unusable as fault:
                if len(turns) // 2 + 1 == ASKS:
                    return Unscored(f"The judge's verdict was unreadable twice. {fault}")
                again = self.templates.render("judge_again", error=str(fault), dimensions=dimensions)
                turns += [clipped(reply.text), again]


def _exhibit(case: Mapping[str, Any], answer: JudgedAnswer) -> dict[str, Any]:
    query = case.get("query", case.get("question", ""))
    return {"query": query, "context": answer.context, "answer": answer.text, "expectation": expectation(case)}
