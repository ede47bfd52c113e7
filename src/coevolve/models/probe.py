"""One tiny call to a model, with the settings of a run, so that a wrong key, name or limit shows in seconds."""

from collections.abc import Awaitable, Callable

from coevolve.core.chat import Model, Reply, Request
from coevolve.core.errors import InputError
from coevolve.models.command import CommandModel
from coevolve.models.served import USUAL_THINKING, ServedModel

REQUEST = Request(("Reply with the one word OK.",))
RETRIES = 1  # Someone is waiting for the answer.
# A reply may be billed for a few marks besides its text. More than that was spent on thinking.
MARKS = 16
# A request for a program, with its feedback and the reply, soon outgrows a smaller context.
ROOMY_CONTEXT = 8192


async def probe(model: ServedModel | CommandModel, ask: Callable[[Model, Request], Awaitable[Reply]]) -> str:
    """Says what was seen, which the model's estimates then allow for. Raises InputError or Outage."""
    retries, model.retries = model.retries, min(model.retries, RETRIES)
    try:
        reply = await ask(model, REQUEST)
    finally:
        model.retries = retries
    if reply.finish in ("refused", "rejected"):
        raise InputError(
            f"A request of one line to {model.name} was {reply.finish}: {reply.text[:300]} Check the model's settings.",
            key=model.key,
        )
    answered = f"{model.name} answered in {reply.seconds:.1f} s."
    return " ".join([answered, *_findings(model, reply)]) if isinstance(model, ServedModel) else answered


def _findings(model: ServedModel, reply: Reply) -> list[str]:
    found = [f"A reply may take {model.limit.to_send(None, 0):,} tokens."]
    if reply.usage.tokens is None:
        found.append("It reports no usage, so under a cap each call counts at the most that it could cost.")
    elif (thinking := reply.usage.tokens - reply.extra["prompt_tokens"] - len(reply.text.encode())) > MARKS:
        # Real requests are harder than this one.
        model.thinking = max(thinking, USUAL_THINKING)
        found.append(f"It thought for about {thinking:,} tokens first.")
    if (context := model.limit.context) and context < ROOMY_CONTEXT:
        found.append(f"Its server gives it a context of only {context:,} tokens, which long prompts will not fit.")
    return found
