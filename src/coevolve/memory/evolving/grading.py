"""From a context to a trial: its retrieval metrics and, end to end, an answer and its judgement."""

from dataclasses import dataclass

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model, identity_of
from coevolve.core.context import Context
from coevolve.core.identity import content_id
from coevolve.core.trial import FREE, Trial
from coevolve.core.usage import Usage
from coevolve.memory.answering import answer_request
from coevolve.memory.evolving.metering import Expense
from coevolve.memory.evolving.metrics import forbidden_in, retrieval_metrics
from coevolve.memory.evolving.questions import QuestionCase
from coevolve.memory.retrieval.packing import Packed
from coevolve.models.roles import typical_usage
from coevolve.tuning.cases import DataCase
from coevolve.tuning.judge.judges import Judge, JudgedAnswer
from coevolve.tuning.judge.score import Unscored
from coevolve.tuning.scorer import UNSCORED

TYPICAL_READ, TYPICAL_WRITTEN = 500, 40


@dataclass(frozen=True)
class Grader:
    """Scores the context alone. With `quality`, that metric is the recall, or 0 where the context holds something
    forbidden: what an answerer that makes no mistake, and believes all it reads, could score."""

    quality: bool = False

    @property
    def label(self) -> str:
        return "what the context holds" + (", as no answer model is set" if self.quality else "")

    @property
    def fingerprint(self) -> dict[str, str]:
        return {"judge": self.label}

    @property
    def cost(self) -> Usage:
        return FREE

    async def grade(
        self, case: DataCase, question: QuestionCase, packed: Packed, repeat: int, context: Context
    ) -> tuple[Trial, Expense]:
        """The trial, and what answering cost. Judging is no part of what a user would pay."""
        metrics, feedback = retrieval_metrics(question, packed)
        if self.quality:
            forbidden = forbidden_in(question, packed)
            metrics["quality"] = 0.0 if forbidden else metrics["retrieval_recall"]
            metrics["context_efficiency"] *= not forbidden
            feedback += f" Forbidden content: {'; '.join(forbidden)}." if forbidden else ""
        return Trial(metrics=metrics, feedback=feedback.strip(), detail={"context": packed.text}), Expense()


@dataclass(frozen=True, kw_only=True)
class AnswerGrader(Grader):
    """Equal contexts for one question share an answer, so a change that alters nothing costs nothing."""

    answerer: Model
    judge: Judge
    templates: Templates

    @property
    def label(self) -> str:
        return f"{self.judge.label}, on the answers of {self.answerer.name}"

    @property
    def fingerprint(self) -> dict[str, str]:
        answering = content_id(identity_of(self.answerer), self.templates.fingerprint("answer"))
        return {"judge": self.judge.fingerprint, "answer model": answering}

    @property
    def cost(self) -> Usage:
        return typical_usage(self.answerer, read=TYPICAL_READ, written=TYPICAL_WRITTEN) + self.judge.estimate()

    async def grade(
        self, case: DataCase, question: QuestionCase, packed: Packed, repeat: int, context: Context
    ) -> tuple[Trial, Expense]:
        metrics, feedback = retrieval_metrics(question, packed)
        text, said, cost = packed.text, "", Expense()
        if packed.lines:
            request = answer_request(question.query, text, self.templates)
            reply = await context.ask(self.answerer, request, shared_as=f"answer {repeat}")
            # An answer that was cut off is still what a user would read. One that was refused is no answer.
            said = reply.text.strip() if reply.finish in ("complete", "cut_off") else ""
            cost = Expense(reply.seconds, reply.usage.dollars)
            if reply.finish != "complete":
                context.warn(
                    f"answer_{reply.finish}",
                    f"An answer of {self.answerer.name} was {reply.finish.replace('_', ' ')}, and was judged as it "
                    "stood. If that is common, check the model's max_tokens and the length of its context.",
                )
        score = await self.judge.score(case.fields, JudgedAnswer(said, text, packed.tokens), context)
        if isinstance(score, Unscored):
            return Trial(status=UNSCORED, feedback=score.reason, detail={"answer": said}), cost
        return Trial(
            metrics={**metrics, **score.metrics, "context_efficiency": score.efficiency},
            feedback=f"{feedback} {score.rationale}".strip(),
            detail={"answer": said, "context": text, **score.detail},
        ), cost
