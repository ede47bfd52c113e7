"""Who writes for the three tracks of a program task."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from coevolve.arena.briefs import Statement
from coevolve.arena.prompts.track import PromptsTrack
from coevolve.arena.prompts.writer import PromptWriter
from coevolve.arena.writers.code import CodeWriter
from coevolve.arena.writers.options import WriterOptions
from coevolve.authoring.author import Author
from coevolve.authoring.roster import Roster
from coevolve.authoring.wording import Templates
from coevolve.core.conclusion import Table
from coevolve.core.execution import Prover, Sandbox
from coevolve.core.settings import Settings
from coevolve.models.roles import Roles

__all__ = ["Cast", "WriterOptions", "cast"]


@dataclass(frozen=True)
class Cast:
    prompts: PromptsTrack
    programs: CodeWriter | None
    evaluators: CodeWriter | None

    def tables(self) -> list[Table]:
        """For the conclusion: how each prompt and each model did, with unusable replies by cause."""
        return [*self.prompts.tables(), *(writer.table() for writer in (self.programs, self.evaluators) if writer)]


def cast(
    statement: Statement,
    *,
    roles: Roles,
    settings: Settings,
    sandbox: Sandbox,
    seed_prompt: str | None,
    prompt_models: bool,
    program_models: bool,
    evaluator_models: bool,
    templates: Path | None,
    options: WriterOptions,
    files: Mapping[str, bytes] | None = None,
    prompt_population: int | None = None,
) -> Cast:
    """`files` are those that a program may import, and `prompt_population` is the most new prompts in a generation.

    Raises InputError for a faulty template, or for Lean missing.
    """
    wording = Templates(templates)

    def author(track: str) -> Author:
        return Author(wording, options.allowance(track), _lean(sandbox) if options.consults_lean(track) else None)

    def writer(track: str, files: Mapping[str, bytes]) -> CodeWriter:
        return CodeWriter(track, author(track), Roster(roles.chat(track)), sandbox, files)

    rewriter, idle = None, None
    if not program_models:
        idle = "no model writes programs, so there is nobody to prompt"
    elif not prompt_models:
        idle = "no model writes prompts, so the seed prompt is used throughout"
    else:
        rewriter = PromptWriter(statement, author("prompt"), Roster(roles.chat("prompt")))
    prompts = PromptsTrack(
        wording.render("seed_prompt", statement=statement) if seed_prompt is None else seed_prompt,
        rewriter,
        idle=idle,
        size=settings.population_size,
        min_tries=options.prompt.min_tries,
        proposals=1 if prompt_population is None else prompt_population,
        max_chars=options.prompt.max_chars,
    )
    programs = writer("program", files or {}) if program_models else None
    return Cast(prompts, programs, writer("evaluator", {}) if evaluator_models else None)


def _lean(sandbox: Sandbox) -> Prover:
    from coevolve.sandbox.lean import Lean

    return Lean(sandbox)
