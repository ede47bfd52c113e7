"""A model that answers from a script, in process."""

from coevolve.core.chat import Reply
from coevolve.core.usage import Usage

ONE_CALL = Usage(calls=1, tokens=10, dollars=0.01)


class Scripted:
    """The script is replies in order, the last of which repeats, or one function of the request."""

    def __init__(self, *script, name="scripted", usage=ONE_CALL):
        self.name, self.script, self.usage = name, script, usage
        self.requests = []

    def ceiling(self, request):
        return self.usage

    async def complete(self, request):
        self.requests.append(request)
        step = self.script[min(len(self.requests), len(self.script)) - 1]
        reply = step(request) if callable(step) else step
        return reply if isinstance(reply, Reply) else Reply(reply, "complete", self.usage)


def block(text, language="python"):
    return f"```{language}\n{text.rstrip()}\n```"


def edit(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def verdict(mark=0.5, **marks):
    """A judge's reply, with `mark` for each standard dimension that `marks` leaves out."""
    standard = ("factual_accuracy", "completeness", "relevance", "coherence", "context_use")
    tags = (
        dict.fromkeys(standard, mark) | {"rationale": "Fair.", "suggestions": "- Be exact.", "confidence": 0.9} | marks
    )
    return "<verdict>" + "".join(f"<{name}>{value}</{name}>" for name, value in tags.items()) + "</verdict>"
