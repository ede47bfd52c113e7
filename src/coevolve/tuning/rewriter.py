"""Prompt mutation: a model reads where a prompt did worst on the training cases, and writes a better one."""

from collections.abc import Sequence
from random import Random

import numpy as np

from coevolve.authoring.allowance import Allowance
from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.rewriter import rewrite_brief
from coevolve.authoring.templating import Templates
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context
from coevolve.core.generation import Proposal
from coevolve.core.parameter import shown
from coevolve.core.space import Space, Values
from coevolve.tuning.evidence import Evidence
from coevolve.tuning.leakage import Passages
from coevolve.tuning.scores import Scores

# Each rewrite sees this many cases, drawn from a few times as many of the worst, so that siblings differ.
SHOWN, POOL = 5, 3
# A prompt needs no subtasks or proofs, and a model that has twice ignored the reason is unlikely to heed it next time.
ALLOWANCE = Allowance(repairs=2, turns=0, depth=0, width=0)


class Rewriter(Writer):
    """`purpose` tells the model what the whole pipeline is for."""

    def __init__(self, models: Sequence[Model], templates: Templates | None = None, purpose: str = "") -> None:
        super().__init__(Author(templates or Templates(), ALLOWANCE), models)
        self._purpose = purpose
        self._passages = Passages(())

    def rewrite(self, parent: Scores, values: Values, name: str, space: Space, origin: Origin, rng: Random) -> Proposal:
        """The work that gives `values` with the prompt `name` rewritten. All that it reads is gathered now."""

        def child(draft: Draft) -> Candidate:
            return Candidate.of_values(parent.candidate.track, {**values, name: draft.text})

        return self.write(self.brief(name, values, space, _worst(parent, rng)), origin, child, rng)

    def brief(self, name: str, values: Values, space: Space, evidence: Evidence) -> Brief:
        parameter, row = space.parameters[name], evidence.row
        if self._passages.train is not row.cases:
            self._passages = Passages(row.cases)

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
        }
        return rewrite_brief(values[name], parameter, "tuning_rewrite", about | evidence.values(name), check=check)


def _worst(row: Scores, rng: Random) -> Evidence:
    """Some of the worst cases, and the best. A parent that failed has no scores, and its failures are its worst."""
    case_scores = row.scored.fitness.case_scores if row.scored else ()
    scores = np.array(case_scores) if case_scores else np.where(row.answered, 0.0, -np.inf)
    met = np.flatnonzero(row.met).tolist()
    rng.shuffle(met)
    ranked = sorted(met, key=lambda place: scores[place])
    worse = [place for place in ranked if scores[place] < scores.max()]
    pool = (worse or ranked)[: SHOWN * POOL]
    return Evidence(row, rng.sample(pool, min(SHOWN, len(pool))), ranked[-1:] if worse else ())
