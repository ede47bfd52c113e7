"""The prompt rewriter: what a model is asked when a prompt is to be improved, and the form that it must keep."""

import re
from collections.abc import Mapping
from typing import Any

from coevolve.authoring.brief import PROSE, Brief, Check, Draft
from coevolve.authoring.fault import Unusable
from coevolve.core.context import Context
from coevolve.core.parameter import ParameterDef, placeholders_in

# The braces of \boxed{label}, \frac{a}{b} and x_{i} hold no placeholder.
LATEX = re.compile(r"(\\[A-Za-z]+|[_^])(\{+[^{}]*\}+)+")


def rewrite_brief(
    prompt: str,
    parameter: ParameterDef,
    template: str,
    evidence: Mapping[str, Any],
    *,
    purpose: str = "",
    check: Check | None = None,
) -> Brief:
    """The template is given the `evidence` and `max_chars`. A rewrite must keep to the parameter's length and, where
    it lists them, its placeholders. It must then pass `check`."""

    async def fits(draft: Draft, context: Context) -> None:
        _require_length(draft.text, parameter)

    async def acceptable(draft: Draft, context: Context) -> None:
        _require_length(draft.text, parameter)
        if parameter.placeholders is not None:
            _require_placeholders(draft.text, parameter, prompt)
        if check:
            await check(draft, context)

    return Brief(
        template=template,
        values={**evidence, "max_chars": parameter.max_chars},
        parent=Draft.of(prompt, PROSE),
        check=acceptable,
        purpose=purpose,
        check_part=fits,
    )


def _require_length(text: str, parameter: ParameterDef) -> None:
    if parameter.max_chars is not None and len(text) > parameter.max_chars:
        raise Unusable(
            "too_long", f"It has {len(text)} characters, and the limit is {parameter.max_chars}. Shorten it."
        )


def _require_placeholders(text: str, parameter: ParameterDef, parent: str) -> None:
    if fault := parameter.fault(text):
        raise Unusable("placeholder", f"That is a prompt {fault}. Put it back.")
    known = [*(parameter.placeholders or ()), *placeholders_in(parent)]
    if known and (invented := [name for name in placeholders_in(LATEX.sub("", text)) if name not in known]):
        raise Unusable("placeholder", f"Nothing will fill in {{{invented[0]}}}. Use only the placeholders given.")
