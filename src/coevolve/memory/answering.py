"""Answering a question from a context. The memory and plain RAG both answer this way."""

from dataclasses import dataclass

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Request
from coevolve.memory.retrieval.context import Context


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """`model` names who wrote `text`. Where no chat model is set it is None, and `text` is the context's best line.

    `text` is empty when nothing stored bears on the question.
    """

    text: str
    context: Context
    model: str | None = None

    def __str__(self) -> str:
        return self.text


def answer_request(question: str, context: str, templates: Templates) -> Request:
    return Request((templates.render("answer", question=question, context=context),))
