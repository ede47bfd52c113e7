"""A repository task as a model is told it."""

from coevolve.programs.repository.comparison import REPLAY_SECONDS
from coevolve.programs.repository.task.subject import Subject
from coevolve.programs.statement import Statement, Surroundings

EXAMPLES_SHOWN, LONGEST_EXAMPLE = 4, 700


def statement_of(subject: Subject, goal: str, description: str) -> Statement:
    target, project = subject.target, subject.project
    short = [text for text in subject.survey.scripts if len(text) <= LONGEST_EXAMPLE]
    return Statement(
        description=description,
        function=target.name,
        signature=target.signature,
        goal=goal,
        seconds=REPLAY_SECONDS,
        memory_mb=2048,
        repository=Surroundings(
            path=target.path,
            module=project.layout.module(target.path),
            context=target.context,
            original=target.excerpt,
            scripts=short[:: 1 + len(short) // EXAMPLES_SHOWN]
            or [text[:LONGEST_EXAMPLE] for text in subject.survey.scripts[:1]],
            workload=subject.workload,
        ),
    )
