"""Telling a seed that cannot be built here from one that is merely bad. Evaluators often score both as zero."""

import re

from coevolve.core.execution import Command
from coevolve.core.trial import Trial
from coevolve.programs.external.harness import ExternalHarness

# Any one of a language's programs will do.
COMPILERS = {
    "c": ("cc", "gcc", "clang"),
    "cpp": ("c++", "g++", "clang++"),
    "cuda": ("nvcc",),
    "go": ("go",),
    "java": ("javac", "java"),
    "javascript": ("node", "deno", "bun"),
    "julia": ("julia",),
    "r": ("Rscript",),
    "rust": ("rustc", "cargo"),
    "swift": ("swiftc", "swift"),
}
# How subprocess, dash and bash say that they cannot start a program. A name with a dot is taken for a data file.
NOT_FOUND = re.compile(
    r"(?:No such file or directory|Permission denied): '([\w+/-]+)'"
    r"|sh: (?:line )?\d+: ([\w+/-]+): (?:command )?not found"
)


async def missing_tool(evaluator: ExternalHarness, seed: Trial) -> str | None:
    """A program that the seed's feedback names, or else its language's compiler, if the sandbox lacks it."""
    named = [(python or shell,) for python, shell in NOT_FOUND.findall(seed.feedback)]
    for choices in filter(None, [*named, COMPILERS.get(evaluator.layout.language)]):
        script = 'for tool; do command -v "$tool" && exit; done; exit 1'
        done = await evaluator.sandbox.run(Command(["sh", "-c", script, "sh", *choices], readable=evaluator.tools))
        if done.exit_code == 1:
            return choices[0]
    return None
