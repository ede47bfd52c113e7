"""Answering a question from a context. The memory and plain RAG both answer this way."""

import logging
import re
from dataclasses import dataclass

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model, Request
from coevolve.core.errors import InputError, Outage
from coevolve.memory.retrieval.context import Context

log = logging.getLogger("coevolve")

_NOT_KNOWN = re.compile(r"\W*(i (do not|don['’]t) know|not known|unknown\W*$|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """`model` names who wrote `text`. Where no chat model is set it is None, and `text` is the context's best line.

    `known` is false where the memory does not hold the answer: the model says so, or no line bears on the question
    closely enough. Unless the model wrote it, `text` is then empty.
    """

    text: str
    context: Context
    model: str | None = None
    known: bool = True

    def __str__(self) -> str:
        return self.text


async def answered(question: str, context: Context, model: Model, *, asker: str = "") -> Answer:
    asked = f"{asker} asks: {question}" if asker else question
    reply = await model.complete(answer_request(asked, context.text, Templates()))
    if reply.finish == "rejected":
        raise InputError(f"{model.name} would not take the question: {reply.text} Try a smaller token_budget.")
    if reply.finish == "refused":
        raise Outage(f"{model.name} refused to answer. Word the question otherwise, or use another model.")
    if reply.finish == "cut_off":
        log.warning(f"The answer of {model.name} was cut off. Raise the model's max_tokens.")
    return Answer(text=reply.text.strip(), context=context, model=model.name, known=not _NOT_KNOWN.match(reply.text))


def answer_request(question: str, context: str, templates: Templates) -> Request:
    return Request((templates.render("answer", question=question, context=context),))
