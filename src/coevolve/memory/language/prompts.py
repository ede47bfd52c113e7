"""What the stages ask of a chat model. A prompt may evolve; the form of the reply is fixed, so that it can be read."""

from importlib.resources import files

from coevolve.core.chat import Reply, Request
from coevolve.core.parameter import PLACEHOLDER


def shipped(name: str) -> str:
    return (files(__package__) / "wording" / f"{name}.txt").read_text(encoding="utf-8").strip()


def request(prompt: str, form: str, **values: str) -> Request:
    """The placeholders are filled in one pass, so that braces in a value stay text."""
    text = PLACEHOLDER.sub(lambda match: values.get(match[1] or match[2], match[0]), prompt)
    return Request((text,), system=shipped(form))


def usable(reply: Reply) -> str:
    return reply.text.strip() if reply.finish == "complete" else ""
