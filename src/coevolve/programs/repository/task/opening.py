"""What both goals start from. Whatever would stop a run is found here, before anything is spent."""

from collections.abc import Mapping
from dataclasses import dataclass

from coevolve.core.conclusion import Table
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.engine.job import Fingerprint
from coevolve.programs.cases import Case, distinct
from coevolve.programs.evaluators.draws import draw_seed
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import Anchor, case_of
from coevolve.programs.repository.task.evaluators import draw
from coevolve.programs.repository.task.statement import statement_of
from coevolve.programs.repository.task.subject import Subject
from coevolve.programs.repository.variation import watching_arguments
from coevolve.programs.statement import Statement
from coevolve.programs.tracks import Setup

WATCHED, MOST_OWN_CASES, SET_ASIDE_SHOWN = 20, 500, 3


@dataclass(frozen=True)
class Opening:
    """`cases` are the user's own: the recorded calls, and those of the task's evaluator, of which `dropped` tells."""

    setup: Setup
    anchor: Anchor
    statement: Statement
    cases: tuple[Case, ...]
    dropped: str

    @classmethod
    async def of(cls, setup: Setup, anchor: Anchor, goal: str, description: str, evaluator: str | None) -> "Opening":
        """Raises InputError."""
        setup.require_isolation()
        scripts = list(map(Script.parse, anchor.subject.survey.scripts))
        # These also show what a call leaves in its arguments.
        cases, dropped = list(map(case_of, [*scripts, *map(watching_arguments, scripts[:WATCHED])])), ""
        if evaluator is not None:
            suite = await draw(evaluator, draw_seed(setup.settings.seed, 0), anchor, setup.sandbox, most=MOST_OWN_CASES)
            if not suite.trial.ok:
                raise InputError(f"The evaluator cannot be used. {suite.trial.feedback}", key=["evaluator"])
            cases, dropped = [*cases, *suite.cases], suite.trial.feedback
        else:
            require_cases(anchor.subject)
        return cls(setup, anchor, statement_of(anchor.subject, goal, description), tuple(distinct(cases)), dropped)

    @property
    def fingerprint(self) -> Fingerprint:
        subject = self.anchor.subject
        target = subject.target
        return Fingerprint(
            fixed={
                "target": f"{target.path}:{target.name}",
                "goal": self.statement.goal,
                "target's code": content_id(target.excerpt),
            },
            scoring={
                "repository": subject.survey.key,
                "cases": content_id([case.id for case in self.cases]),
                "search.repeats": str(self.setup.settings.repeats),
            },
        )

    @property
    def scorer(self) -> str:
        return content_id(self.fingerprint.fixed, self.anchor.subject.survey.key)

    def seen(self) -> list[str]:
        """For `coevolve check`."""
        subject = self.anchor.subject
        run = {
            line
            for seen in self.anchor.observe([Script.parse(case.args) for case in self.cases])
            for line in self.anchor.lines(seen)
        }
        own = subject.regions[0].changed - {subject.target.node.lineno}
        helpers = subject.target.names[1:]
        return [
            f"The target is {subject.target.name}" + f", with its helpers {', '.join(helpers)}" * bool(helpers) + ".",
            f"Cases that reach it: {len(self.cases)}. They run {len(own & run)} of its {len(own)} statements.",
            f"Tests of the project that reach it, and always pass: {len(subject.survey.tests)}.",
        ]

    def warn(self, context: Context) -> None:
        survey = self.anchor.subject.survey
        self.setup.warn_of_isolation(context)
        if self.dropped:
            context.warn("invalid_cases", f"Some scripts of the evaluator are left out. {self.dropped}")
        if survey.notes:
            context.warn("recording", " ".join(survey.notes))
        if survey.set_aside:
            shown = "; ".join(f"{test} {why}" for test, why in list(survey.set_aside.items())[:SET_ASIDE_SHOWN])
            more = "; and more" * (len(survey.set_aside) > SET_ASIDE_SHOWN)
            context.warn(
                "set_aside", f"Tests that are set aside, and judge nothing ({len(survey.set_aside)}): {shown}{more}."
            )

    def tables(self, set_aside: Mapping[str, str]) -> list[Table]:
        rows = [[test, why] for test, why in {**set_aside, **self.anchor.subject.survey.set_aside}.items()]
        return [Table(title="Tests set aside", columns=("Test", "Why"), rows=rows)] if rows else []

    def facts(self) -> dict[str, str]:
        subject, isolation = self.anchor.subject, self.setup.sandbox.isolation
        return {
            "Goal": f"{self.statement.goal}, judged by the original code",
            "Target": f"{subject.target.path}:{subject.target.name} in {subject.project.root.name}",
            "Isolation": f"{isolation.level}. {isolation.description}",
        }


def require_cases(subject: Subject) -> None:
    survey, name = subject.survey, subject.target.name
    if survey.scripts:
        return
    if any(reaches for *_, reaches in survey.recorded):
        why = f"No recorded call of {name} gives the same result twice within a second, outside its test"
    elif survey.tests:
        why = f"Tests reach {name}, but only with values that cannot be written as a script, such as mocks or files"
    else:
        why = f"No test, doctest or type hint leads to a call of {name}"
    raise InputError(
        f"{why}. {' '.join([*survey.notes, ''])}Give a workload that calls it, or an evaluator that yields scripts.",
        key=["target"],
    )
