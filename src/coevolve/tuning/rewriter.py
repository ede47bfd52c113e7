"""Prompt mutation: a model reads where a prompt did worst on the training cases, and writes a better one."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from coevolve.authoring.allowance import Allowance
from coevolve.authoring.author import Author
from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.rewriter import rewrite_brief
from coevolve.authoring.templating import Templates
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.parameter import shown
from coevolve.core.space import Space, Values
from coevolve.tuning.cases import EXPECTATION, DataCase
from coevolve.tuning.examples import BOOKKEEPING
from coevolve.tuning.goal import UNPRICED
from coevolve.tuning.scores import Scores

# Each rewrite sees this many cases, drawn from a few times as many of the worst, so that siblings differ.
SHOWN, POOL = 5, 3
# This many words in a row, shared with a case, are no coincidence.
COPIED_WORDS = 8
# Measured time is left out of a request, which must be the same when a run is repeated.
UNTOLD = ("latency", UNPRICED)
# A prompt needs no subtasks or proofs, and a model that has twice ignored the reason is unlikely to heed it next time.
ALLOWANCE = Allowance(repairs=2, turns=0, depth=0, width=0)


class Rewriter(Writer):
    """`purpose` tells the model what the whole pipeline is for."""

    def __init__(self, models: Sequence[Model], templates: Templates | None = None, purpose: str = "") -> None:
        super().__init__(Author(templates or Templates(), ALLOWANCE), models)
        self._purpose = purpose

    def rewrite(self, parent: Scores, values: Values, name: str, space: Space, origin: Origin, rng: Random) -> Proposal:
        """The work that gives `values` with the prompt `name` rewritten. All that it reads is gathered now."""
        parameter, places = space.parameters[name], _worst(parent, rng)
        secrets = _secrets([parent.cases[place] for place in places], parent.cases, values[name])

        async def check(draft: Draft, context: Context) -> None:
            _check_copying(draft.text, secrets, name, context)

        def child(draft: Draft) -> Candidate:
            return Candidate.of_values(parent.candidate.track, {**values, name: draft.text})

        evidence = {
            "name": name,
            "purpose": self._purpose,
            "description": parameter.description or space.components[name.partition(".")[0]].description,
            "objectives": {objective.name: objective.direction for objective in parent.goal.objectives},
            "others": {other: values[other] for other in space.prompts if other != name},
            "placeholders": parameter.placeholders,
            "means": _means(parent),
            "cases": [_evidence(parent, place) for place in places],
        }
        brief = rewrite_brief(values[name], parameter, "tuning_rewrite", evidence, check=check)
        return self.write(brief, origin, child, rng)


def _worst(row: Scores, rng: Random) -> list[int]:
    """A parent that failed has no scores, and its failures are its worst."""
    case_scores = row.scored.fitness.case_scores if row.scored else ()
    scores = np.array(case_scores) if case_scores else np.where(row.answered, 0.0, -np.inf)
    met = np.flatnonzero(row.met).tolist()
    rng.shuffle(met)
    ranked = sorted(met, key=lambda place: scores[place])
    pool = ([place for place in ranked if scores[place] < scores.max()] or ranked)[: SHOWN * POOL]
    return rng.sample(pool, min(SHOWN, len(pool)))


def _means(row: Scores) -> dict[str, float]:
    means = zip(row.goal.names, row.means(row.met).tolist(), strict=True) if row.answered.any() else ()
    return {name: round(mean, 3) for name, mean in means if name not in UNTOLD}


def _evidence(row: Scores, place: int) -> dict[str, Json]:
    trial, fields = row.trials[place], row.cases[place].fields
    detail = trial.detail if isinstance(trial.detail, dict) else {}
    suggestions = detail.get("suggestions") or ""
    return {
        "fields": {name: _text(value) for name, value in fields.items() if name not in BOOKKEEPING},
        "answer": detail.get("answer", ""),
        "metrics": {name: round(value, 3) for name, value in trial.metrics.items() if name not in UNTOLD},
        "feedback": trial.feedback if row.answered[place] else row.explain(place),
        "suggestions": suggestions if isinstance(suggestions, str) else " ".join(suggestions),
    }


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _passages(case: DataCase) -> set[str]:
    """The case's short texts whole, and every run of words from its long ones."""
    found = set()
    for name, value in case.fields.items():
        words = _words(_text(value)) if name not in BOOKKEEPING else []
        if len(words) >= 4 or (words and (name in EXPECTATION or name == "answer") and len(" ".join(words)) >= 4):
            found |= {" ".join(words[i : i + COPIED_WORDS]) for i in range(max(1, len(words) - COPIED_WORDS + 1))}
    return found


def _secrets(seen: Sequence[DataCase], train: Sequence[DataCase], prompt: str) -> list[str]:
    """What would be copying: passages of the cases shown that no other case has, unlike a label."""
    passages = {passage for case in seen for passage in _passages(case)}
    owners = Counter(passage for case in train for passage in _passages(case) & passages)
    already = f" {' '.join(_words(prompt))} "
    return sorted(passage for passage in passages if owners[passage] == 1 and f" {passage} " not in already)


def _check_copying(text: str, secrets: Sequence[str], name: str, context: Context) -> None:
    written = f" {' '.join(_words(text))} "
    if copied := next((passage for passage in secrets if f" {passage} " in written), None):
        context.warn(
            "copying",
            f"A rewrite of {name} copied from a training case, which would raise the training score and no other. "
            "Such rewrites are sent back. To let a prompt show cases, add a parameter of type examples.",
        )
        raise Unusable("copied", f"It copies {shown(copied)} from a case. State the general rule in its place.")
