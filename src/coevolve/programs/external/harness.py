"""The harness of an external evaluator, which runs in one sandbox with the program that it scores."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from hashlib import blake2b
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, Literal

from coevolve.authoring.brief import Draft
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.execution import Command, Limits, Sandbox
from coevolve.core.identity import content_id
from coevolve.core.trial import Meeting, Trial
from coevolve.programs.cases import Case
from coevolve.programs.external.readings import SCORE, averaged, read_openevolve, read_shinka
from coevolve.programs.statement import Layout

OPPONENT = "evaluator"
GUESTS, RESULTS = ".coevolve", "coevolve_results"


class WholeEvaluation(Case):
    """The one case of an external task. Its inputs are the evaluator's own business."""

    id = OPPONENT


@dataclass(frozen=True, kw_only=True)
class ExternalHarness:
    """Fits `Harness`. `files` hold the evaluator, which is named `script`, the seed, whose files are `names`, and all
    that they read."""

    sandbox: Sandbox
    protocol: Literal["openevolve", "shinka"]
    script: str
    names: Sequence[str]
    layout: Layout
    files: Mapping[str, bytes]
    limits: Limits
    tools: Sequence[str]
    cascade: Sequence[float]
    arguments: Mapping[str, Any]
    hallmark: str = ""

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        digests = {name: blake2b(content).hexdigest() for name, content in self.files.items()}
        return {
            "evaluator": content_id(digests.pop(self.script), self.protocol, list(self.cascade), dict(self.arguments)),
            "files": content_id(digests),
            "limits": content_id(asdict(self.limits)),
        }

    @cached_property
    def scorer(self) -> str:
        return content_id(self.fingerprint)

    def files_of(self, text: str) -> dict[str, str]:
        return dict(zip(self.names, self.layout.draft(text).files.values(), strict=True))

    async def run(
        self, source: str, cases: Sequence[Case], repeat: int, context: Context, *, pooled: bool = False
    ) -> list[Trial]:
        trial = await self.trial(source)
        self.warn_of_mean(trial, context)
        return [trial]

    def show(self, case: Case) -> str:
        return self.script

    def complaint(self, case: Case, trial: Trial) -> str:
        return trial.feedback or trial.status

    async def check_part(self, draft: Draft, context: Context) -> None:
        """A part cannot be run by itself."""

    async def in_turn(
        self, first: Candidate, second: Candidate, repeats: Sequence[int], context: Context
    ) -> tuple[list[Trial], list[Trial]]:
        """The trials of each, as far as the budget covers both. Runs never overlap, and the two take turns to lead."""
        firsts, seconds = [], []
        for repeat in repeats:
            one, other = Meeting(first, OPPONENT, repeat), Meeting(second, OPPONENT, repeat)
            trials = await context.meet(self.scorer, [[other, one] if repeat % 2 else [one, other]], self._play)
            if len(trials) < 2:
                break
            firsts.append(trials[one])
            seconds.append(trials[other])
        return firsts, seconds

    async def _play(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        return [await self.trial(meeting.candidate.text) for meeting in meetings]

    def warn_of_mean(self, trial: Trial, context: Context) -> None:
        if len(names := averaged(trial)) > 1:
            context.warn(
                "no_combined_score",
                f"{self.script} returns no {SCORE}, so the search raises the mean of {', '.join(names)}. If lower is "
                f"better for one of them, or their scales differ, that rewards the wrong thing. Return a {SCORE}.",
            )

    async def trial(self, text: str) -> Trial:
        """One run, off the record."""
        program = self.files_of(text)
        if len(program) == 1:  # The seed stays where it is, since some evaluators compare with it.
            path = PurePosixPath(self.names[0])
            program = {str(path.with_name(f"evolved_{path.name}")): text}
        done = await self.sandbox.run(
            Command(
                argv=["python", *self._arguments(next(iter(program)))],
                files={**self.files, **_guests(), **{n: t.encode(errors="replace") for n, t in program.items()}},
                limits=self.limits,
                environment={"PYTHONPATH": GUESTS},
                readable=self.tools,
                warm=True,
                collect=[f"{RESULTS}/{name}.json" for name in ("result", "metrics", "correct")],
            )
        )
        if self.protocol == "shinka":
            return replace(read_shinka(done, RESULTS), seconds=done.cpu_seconds)
        return replace(read_openevolve(done, f"{RESULTS}/result.json"), seconds=done.cpu_seconds)

    def _arguments(self, program: str) -> list[str]:
        if self.protocol == "shinka":
            extra = [word for name, value in self.arguments.items() for word in (f"--{name}", str(value))]
            return [f"{GUESTS}/start.py", self.script, "--program_path", program, "--results_dir", RESULTS, *extra]
        order = {"evaluator": self.script, "program": program, "result": f"{RESULTS}/result.json"}
        order_text = json.dumps(order | {"cascade": list(self.cascade), "arguments": dict(self.arguments)})
        return [f"{GUESTS}/call_evaluate.py", order_text]


@cache
def _guests() -> dict[str, bytes]:
    def source(name: str) -> bytes:
        return files(f"{__package__}.guests").joinpath(name).read_bytes()

    guests = {
        "call_evaluate.py": source("call_evaluate.py"),
        "start.py": source("start.py"),
        "openevolve/__init__.py": b"",
        "openevolve/evaluation_result.py": source("evaluation_result.py"),
        "shinka/__init__.py": b"",
        "shinka/core/__init__.py": b"from shinka.core.wrap_eval import run_shinka_eval\n",
        "shinka/core/wrap_eval.py": source("wrap_eval.py"),
    }
    return {f"{GUESTS}/{name}": content for name, content in guests.items()} | {f"{RESULTS}/.keep": b""}
