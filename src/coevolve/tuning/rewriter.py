"""Prompt mutation: a model reads where a prompt did worst on the training cases, and writes a better one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from random import Random

from coevolve.authoring.allowance import Allowance
from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.rewriter import rewrite_brief
from coevolve.authoring.templating import Templates
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.parameter import shown
from coevolve.core.space import Space, Values
from coevolve.core.usage import Usage
from coevolve.tuning.cases import DataCase
from coevolve.tuning.evidence import Evidence
from coevolve.tuning.leakage import Passages

# A prompt needs no subtasks or proofs, and a model that has twice ignored the reason is unlikely to heed it next time.
ALLOWANCE = Allowance(repairs=2, turns=0, depth=0, width=0)


class Rewriter(Writer):
    """`purpose` tells the model what the whole pipeline is for."""

    def __init__(
        self, models: Sequence[Model], train: Sequence[DataCase], templates: Templates | None = None, purpose: str = ""
    ) -> None:
        super().__init__(Author(templates or Templates(), ALLOWANCE), models)
        self._train, self._purpose = train, purpose

    def rewrite(
        self, evidence: Evidence, values: Values, prompts: Mapping[str, Json], space: Space, origin: Origin, rng: Random
    ) -> Proposal:
        """The work that gives `values` with these prompts rewritten, each in a request of its own. `prompts` holds what
        to tell of earlier attempts, by name. One usable rewrite is enough. All that the work reads is gathered now."""
        model, track = self.choose(rng), evidence.row.candidate.track
        origin = replace(origin, model=model.name)
        briefs = [self._brief(name, values, space, evidence, earlier) for name, earlier in prompts.items()]

        async def attempt(context: Context) -> Attempt:
            written = await context.gather([partial(self.author.write, brief, model) for brief in briefs])
            new = {name: each.draft.text for name, each in zip(prompts, written, strict=True) if each.draft}
            child = Candidate.of_values(track, {**values, **new}, generation=context.generation, origin=origin)
            made = Attempt.made(child) if new else Attempt.failed(origin, written[0].cause, written[0].detail)
            unusable = tuple(cause for each in written for cause in each.unusable)
            return replace(made, usage=sum((each.usage for each in written), Usage()), unusable=unusable)

        return attempt

    @cached_property
    def _passages(self) -> Passages:
        return Passages(self._train)

    def _brief(self, name: str, values: Values, space: Space, evidence: Evidence, earlier: Json) -> Brief:
        parameter, row = space.parameters[name], evidence.row

        async def check(draft: Draft, context: Context) -> None:
            if copied := self._passages.copied(draft.text, values[name], evidence.cases):
                context.warn(
                    "copying",
                    f"A rewrite of {name} copied from a training case, which would raise the training score and no "
                    "other. Such rewrites are sent back. To let a prompt show cases, add a parameter of type examples.",
                )
                raise Unusable("copied", f"It copies {shown(copied)} from a case. State the general rule in its place.")

        about = {
            "name": name,
            "purpose": self._purpose,
            "description": parameter.description or space.components[name.partition(".")[0]].description,
            "objectives": {objective.name: objective.direction for objective in row.goal.objectives},
            "others": {other: values[other] for other in space.prompts if other != name},
            "placeholders": parameter.placeholders,
            "earlier": earlier,
        }
        return rewrite_brief(values[name], parameter, "tuning_rewrite", about | evidence.values(name), check=check)
