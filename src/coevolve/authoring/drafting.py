"""From the parts of a reply to a draft that is worth running."""

import warnings
from collections.abc import Mapping, Sequence

from coevolve.authoring.brief import PROSE, Brief, Draft
from coevolve.authoring.edits import apply_edits, file_named
from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import confined
from coevolve.authoring.replies import Block, Parts

# Fences that show a run or a change, and are never the answer in a program's own language.
ASIDES = frozenset({"console", "diff", "output", "pycon"})


def drafted(parts: Parts, brief: Brief, latest: Draft) -> Draft:
    """`latest` is the model's last draft, which its edits most likely mean. Raises Unusable."""
    parent = brief.parent
    files = _edited(parts, latest, parent) if parts.edits else _rewritten(parts.blocks, brief, latest)
    if parent.language == PROSE:
        files = {name: text.strip() for name, text in files.items()}
    else:
        files = {name: confined(parent.files[name], text) for name, text in files.items()}
    return Draft(files, parent.language)


def vet(draft: Draft, parent: Draft) -> None:
    """The checks that run nothing. Raises Unusable."""
    if not any(text.strip() for text in draft.files.values()):
        raise Unusable("empty", "The text is empty.")
    for name, text in draft.files.items():
        if draft.syntax(name) == "python":
            _require_syntax(text, name)
    if draft.normalised == parent.normalised:
        raise Unusable("unchanged", "That is the text that you were given, but for layout or comments. Change it.")


def _edited(parts: Parts, latest: Draft, parent: Draft) -> Mapping[str, str]:
    try:
        return apply_edits(latest.files, parts.edits)
    except Unusable as fault:
        try:
            return apply_edits(parent.files, parts.edits)
        except Unusable:
            raise fault from None


def _rewritten(blocks: Sequence[Block], brief: Brief, latest: Draft) -> Mapping[str, str]:
    blocks = [block for block in blocks if block.info.lower() not in ASIDES]
    if not blocks:
        raise Unusable("no_answer", "The reply holds neither a fenced text nor a SEARCH/REPLACE edit.")
    if len(latest.files) == 1:
        return dict.fromkeys(latest.files, _answer(blocks, brief).text)
    named = {file_named(block.info, latest.files) or file_named(block.label, latest.files): block for block in blocks}
    if not (texts := {name: block.text for name, block in named.items() if name}):
        raise Unusable("no_file", f"Put the file's name on the line above its fence: one of {', '.join(latest.files)}.")
    return {**latest.files, **texts}


def _answer(blocks: Sequence[Block], brief: Brief) -> Block:
    """Models quote the old before the new, and show a short use after it."""
    if marked := [block for block in blocks if brief.hallmark and brief.hallmark in block.text]:
        return marked[-1]
    fitting = [block for block in blocks if block.info.lower() == brief.parent.language] or blocks
    longest = max(len(block.text) for block in fitting)
    return [block for block in fitting if 2 * len(block.text) >= longest][-1]


def _require_syntax(source: str, name: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, name or "<reply>", "exec", dont_inherit=True)
    except SyntaxError as error:
        lines = source.split("\n")
        shown = lines[error.lineno - 1].strip() if error.lineno and error.lineno <= len(lines) else ""
        place = f", on {name} line {error.lineno}: {shown}" if error.lineno else ""
        raise Unusable("syntax", f"SyntaxError: {error.msg}{place}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unusable("syntax", f"Python cannot compile it: {type(error).__name__}.") from None
