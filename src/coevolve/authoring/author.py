"""The one loop by which a model writes anything: write, delegate, check, repair."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from coevolve.authoring.allowance import Allowance
from coevolve.authoring.brief import PROSE, Brief, Draft, Written
from coevolve.authoring.drafting import drafted, vet
from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import regions
from coevolve.authoring.replies import Parts, Subtask, read_reply
from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model, Reply, Request
from coevolve.core.context import Context
from coevolve.core.execution import Prover
from coevolve.core.text import clipped
from coevolve.core.usage import Usage

# Another turn would only make these worse: the request is too long already, or the model will not do it.
FINAL = ("rejected", "refused")
# A reply that was cut off is as long as a reply can be, and is sent back only to keep the turns in step.
CUT_OFF_KEPT = 600


@dataclass(frozen=True)
class Author:
    """With a `prover`, the model may have Lean snippets checked."""

    templates: Templates = field(default_factory=Templates)
    allowance: Allowance = field(default_factory=Allowance)
    prover: Prover | None = None

    async def write(self, brief: Brief, model: Model, context: Context) -> Written:
        """Every call is journalled and budgeted by `context`, so this raises what `context.ask` raises."""
        return await Conversation(self, brief, model, context).run()


class Conversation:
    def __init__(self, author: Author, brief: Brief, model: Model, context: Context) -> None:
        self.author, self.brief, self.model, self.context = author, brief, model, context
        self.left = author.allowance
        self.latest = brief.parent
        self.unusable: list[str] = []
        self.usage = Usage()

    async def run(self) -> Written:
        turns = [self._opening()]
        while True:
            reply = await self.context.ask(self.model, Request(tuple(turns), self.brief.system))
            self.usage += reply.usage
            try:
                parts = self._read(reply, turns[0])
                if not (follow_up := await self._serve(parts)):
                    return self._outcome(await self._accept(parts))
            except Unusable as fault:
                self.unusable.append(fault.cause)
                if fault.cause in FINAL or not self.left.repairs:
                    return self._outcome(None, fault)
                self.left = replace(self.left, repairs=self.left.repairs - 1)
                edited = self.latest is not self.brief.parent
                follow_up = self._render("repair", cause=fault.cause, error=str(fault), edited=edited)
            turns += [reply.text if reply.finish == "complete" else clipped(reply.text, CUT_OFF_KEPT), follow_up]

    def _opening(self) -> str:
        return self._render(self.brief.template, **self.brief.values)

    def _render(self, template: str, /, **values: Any) -> str:
        parent = self.brief.parent
        common = {
            "parent": parent.text,
            "files": parent.files,
            "language": parent.language,
            "marked": parent.language != PROSE and any(regions(text) for text in parent.files.values()),
            "width": self._width,
            "lean": self._may_prove,
            "turns": self.left.turns,
        }
        return self.author.templates.render(template, **common | values)

    @property
    def _width(self) -> int:
        return self.left.width if self.left.depth and self.left.turns else 0

    @property
    def _may_prove(self) -> bool:
        return self.author.prover is not None and self.left.turns > 0

    def _read(self, reply: Reply, opening: str) -> Parts:
        if reply.finish == "rejected":
            message = f"{self.model.name} would not take a request ({reply.text}), so that attempt was lost."
            self.context.warn(f"rejected:{self.model.name}", f"{message} If it was too long, raise the context size.")
        if reply.finish in FINAL:
            raise Unusable(reply.finish, clipped(reply.text, 400) or "The model refused.")
        if reply.finish == "cut_off":
            raise Unusable("cut_off", "The reply reached the length limit before it ended. Be much briefer.")
        parts = read_reply(reply.text, prose=self.brief.parent.language == PROSE)
        # A small model may copy the request, whose example of a subtask would then be paid for.
        return replace(
            parts, subtasks=[each for each in parts.subtasks if f">{each.description}</subtask>" not in opening]
        )

    async def _accept(self, parts: Parts) -> Draft:
        self.latest = drafted(parts, self.brief, self.latest)
        vet(self.latest, self.brief.parent)
        if self.brief.check:
            await self.brief.check(self.latest, self.context)
        return self.latest

    async def _serve(self, parts: Parts) -> str:
        """The answer to what the reply asks for. Empty where it asks for nothing, or has to stand as it is."""
        subtasks = parts.subtasks if self._width else []
        snippets = parts.snippets if self._may_prove else []
        if not subtasks and not snippets:
            if (parts.subtasks or parts.snippets) and not (parts.edits or parts.blocks):
                raise Unusable("over_limit", "That help is not available now. Give the answer yourself.")
            return ""
        if len(subtasks) > self._width:
            raise Unusable("over_limit", f"You asked for {len(subtasks)} subtasks, but {self._width} is the most.")
        self.left = replace(self.left, turns=self.left.turns - 1)
        answers = [await self._prove("\n\n".join(snippets))] if snippets else []
        answers += [await self._delegate(subtasks)] if subtasks else []
        return "\n\n".join(answers)

    async def _prove(self, snippet: str) -> str:
        async def check() -> dict[str, Any]:
            assert self.author.prover
            proof = await self.author.prover.check(snippet)
            return {"proved": proof.proved, "messages": proof.messages, "theorems": proof.theorems}

        return self._render("lean_result", **await self.context.remember(["lean", snippet], check))

    async def _delegate(self, subtasks: Sequence[Subtask]) -> str:
        whole, allowance = self.brief, self.author.allowance
        helper = replace(self.author, allowance=replace(allowance, depth=allowance.depth - 1))
        language = whole.parent.language

        def brief(subtask: Subtask) -> Brief:
            values = {"name": subtask.name, "description": subtask.description, "purpose": whole.purpose}
            return Brief(
                template="subtask",
                values=values,
                parent=Draft.of("", language),
                check=whole.check_part,
                purpose=whole.purpose,
            )

        results = await self.context.gather([partial(helper.write, brief(each), self.model) for each in subtasks])
        for result in results:
            self.usage += result.usage
            self.unusable += result.unusable
        pieces = [
            {"name": subtask.name, "text": result.draft and result.draft.text, "error": result.detail}
            for subtask, result in zip(subtasks, results, strict=True)
        ]
        return self._render("merge", pieces=pieces)

    def _outcome(self, draft: Draft | None, fault: Unusable | None = None) -> Written:
        return Written(
            draft=draft,
            cause=fault.cause if fault else "",
            detail=clipped(fault) if fault else "",
            unusable=tuple(self.unusable),
            usage=self.usage,
        )
