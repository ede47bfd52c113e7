"""The axes of the prompts' grid."""

import re

from coevolve.core.fitness import Descriptor

DESCRIPTORS = (Descriptor("length", (40, 80, 160, 320)), Descriptor("structure", (1, 4, 8)))
STRUCTURED_LINE = re.compile(r"^[ \t]*(?:[-*•] |\d+[.)] |#+ |```)|:[ \t]*$", re.MULTILINE)


def describe(prompt: str) -> tuple[float, float]:
    """Its words, and its marks of structure: list items, headings and fences."""
    return len(prompt.split()), len(STRUCTURED_LINE.findall(prompt))
