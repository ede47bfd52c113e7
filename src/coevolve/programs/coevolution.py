"""Prompts, programs and evaluators, composed so that they evolve against one another. Any harness will do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Objective
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import Json
from coevolve.core.trial import Meeting
from coevolve.core.usage import Usage
from coevolve.engine.job import Estimate
from coevolve.programs.assessor import LEAN, SIZE, Measure, ProgramAssessor, described, lean, size
from coevolve.programs.cases import Case, distinct, pack, unpack
from coevolve.programs.evaluators.assessor import AXES, EvaluatorAssessor
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.evaluators.mutation import SuiteMutation
from coevolve.programs.evaluators.panel_update import PanelUpdate
from coevolve.programs.evaluators.writer import EvaluatorWriter
from coevolve.programs.goals import SampleSizes
from coevolve.programs.health import PassCounts
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.panel import HallEntry, Panel
from coevolve.programs.problem import EVALUATOR, Problem
from coevolve.programs.statement import Statement
from coevolve.programs.tracks import Setup, program_track, prompt_track
from coevolve.programs.validation_set import ValidationSet
from coevolve.search.archives import MapElites, Specialists
from coevolve.search.parts import Evaluations, Operator
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.track import Track

# Lists that the built-in operator writes are alike in length and coverage, so a cell of the grid keeps several.
EVALUATOR_DEPTH = 3
LEXICASE_SHARE = 0.5
# Generations that a champion must stand against evolving evaluators before a target counts as reached.
TESTED_FOR = 5


@dataclass(eq=False)
class MovingPanelAssessor(ProgramAssessor):
    """A program assessor whose panel begins with the user's own cases, and is saved as evaluators move it."""

    draws: Draws
    setup: Setup

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        """What is left of an earlier scorer's hall of fame is put to the anchor again."""
        inputs = self.draws.inputs
        self.draws.warn(context)
        self.setup.warn_of_isolation(context)
        entries = self.panel.hall if inputs.anchored else ()
        cases = await inputs.readmit([entry.case for entry in entries])
        hall = tuple(replace(entry, case=case) for entry, case in zip(entries, cases, strict=True) if case)
        self.panel = Panel(await self.draws.home(0, context), hall=hall)
        return await super().evaluate_seeds(seeds, context)

    def save(self) -> dict[str, Json]:
        panel = self.panel
        hall = [(pack([each.case]), each.got, each.program, each.evaluator, each.generation) for each in panel.hall]
        return super().save() | {"draw": panel.draw, "suites": list(panel.suites), "hall": hall}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        self.panel = Panel(
            home=self.draws.recall_home(state["draw"], history),
            draw=state["draw"],
            suites={each: self.draws.recall(history.candidate(each), history).cases for each in state["suites"]},
            hall=tuple(HallEntry(unpack(case)[0], *rest) for case, *rest in state["hall"]),
        )


class Coevolution:
    """The three tracks. Programs read the rows of the trial matrix, evaluators read its columns, and a prompt is
    credited with what its programs gain.

    `editor` makes the harness's built-in operator for programs, and `change` says how far a program is from the start.
    Where the harness has its own way to break a program, `challenger` makes that operator from the usual one.
    """

    def __init__(
        self,
        setup: Setup,
        statement: Statement,
        matrix: TrialMatrix,
        draws: Draws,
        *,
        editor: Callable[[ProgramAssessor], Operator],
        change: Callable[[Candidate], float],
        challenger: Callable[[SuiteMutation], Operator] | None = None,
    ) -> None:
        self.setup, self.matrix, self.draws = setup, matrix, draws
        self.problem = problem = draws.problem
        self.sizes = _affordable(problem.goal.sample_sizes, setup)
        self.validation = ValidationSet(draws, matrix, self.sizes.validation)
        self.scoring = MovingPanelAssessor(
            matrix, problem.goal, problem.start, _axes(problem), change, Panel(), draws, setup
        )
        self.pass_counts = PassCounts(self.scoring)
        self.prompts = prompt_track(setup, statement)
        self.programs = program_track(
            setup,
            statement,
            self.prompts,
            seeds=problem.programs,
            assessor=self.scoring,
            editor=editor(self.scoring),
            archive=Specialists(setup.programs.population, setup.settings.elite_count, tuple(self.scoring.axes)),
            lexicase_share=LEXICASE_SHARE,
            observers=[self.pass_counts, self.validation],
            shown_evaluator=problem.evaluator if problem.show_evaluator else None,
        )
        assessor = EvaluatorAssessor(draws, self.programs, self.scoring, setup.evaluators)
        self.panel_update = PanelUpdate(
            draws, assessor, self.programs, self.scoring, max(1, setup.settings.elite_count)
        )
        self.evaluators = self._evaluator_track(statement, assessor, challenger)
        self.tracks = self.prompts.track, self.programs, self.evaluators

    @property
    def panel(self) -> Panel:
        return self.scoring.panel

    @property
    def evolved_cases(self) -> list[Case]:
        return distinct(case for each in self.evaluators.population.members for case in each.evaluation.cases)

    def reached(self, target: float) -> bool:
        """A seed passes its own tests, so where being right is the goal, the evaluators must have had their turn."""
        best, goal = self.programs.population.best, self.problem.goal
        if best is None or not best.fitness.valid:
            return False
        if goal.scored:
            scores: list[float] = [best.evaluation[case.id].metrics["score"] for case in self.panel.home]
            return sum(scores) / len(scores) >= target
        tested = goal.timed or self.setup.evaluators.frozen or self.panel_update.history.stood > TESTED_FOR
        return tested and best.fitness.objectives[goal.objectives[0]] >= target

    def warn_at_end(self, context: Context) -> None:
        if best := self.programs.population.best:
            self.pass_counts.warn_if_all_fail(best, context)
            if self.problem.goal.repairs and not self.setup.programs.frozen:
                self.pass_counts.warn_if_all_pass(best, context)

    def used(self, cases: Sequence[Case], history: History) -> set[str]:
        """The ids of those that the search has used. The start has met every panel, so a case that neither it nor a
        champion has met was on none."""
        champions = [history.candidate(each.program) for each in self.panel_update.history.champions]
        best = [each.candidate for each in self.programs.population.front]
        witnesses = {*best, *self.problem.programs[:1], *champions}
        meetings = [Meeting(program, case.id) for program in witnesses for case in cases]
        return {meeting.opponent for meeting in history.recorded(self.matrix.scorer, meetings)}

    def estimate(self, verdict: int) -> Estimate:
        """`verdict` is how many meetings the verdict takes."""
        problem, settings = self.problem, self.setup.settings
        programs, evaluators = self.setup.programs, self.setup.evaluators
        home, proposals = len(self.draws.inputs.home), programs.model + programs.builtin
        evolved = 0 if evaluators.frozen else max(1, settings.elite_count) * problem.max_cases
        targets = 1 + len(problem.opponents) + (3 if problem.goal.scored else 0)
        # About half of the variants are valid, and half of the evolved cases are new in each generation.
        trials = proposals * (home + evolved) + programs.population * (evolved // 2 + home * problem.fresh_cases)
        trials += targets * (evaluators.builtin * self.sizes.variants // 2 + evaluators.model * problem.max_cases)
        seeds = home * (len(problem.programs) + len(problem.opponents)) + 2 * self.sizes.validation
        return Estimate(
            seeds=Usage(trials=2 + seeds * settings.repeats),
            generation=sum((track.estimate() for track in self.tracks), Usage(trials=trials * settings.repeats)),
            proposals=proposals + evaluators.model + evaluators.builtin,
            verdict=Usage(trials=verdict * settings.repeats),
        )

    def _evaluator_track(
        self, statement: Statement, assessor: EvaluatorAssessor, challenger: Callable[[SuiteMutation], Operator] | None
    ) -> Track:
        setup, problem, slots = self.setup, self.problem, self.setup.evaluators
        operators: list[Operator] = []
        if slots.model:
            author, models = setup.author(EVALUATOR), setup.roles.chat(EVALUATOR)
            operators.append(
                EvaluatorWriter(
                    author,
                    models,
                    statement,
                    assessor,
                    problem=problem,
                    programs=self.scoring,
                    share=setup.share(EVALUATOR, slots.model),
                )
            )
        mutation = SuiteMutation(
            self.draws,
            assessor,
            self.scoring,
            slots=slots.builtin,
            crossover_rate=setup.settings.crossover_rate,
            programs_evolve=not setup.programs.frozen,
        )
        operators.append(challenger(mutation) if challenger else mutation)
        return Track(
            TrackInfo(
                name=EVALUATOR,
                objectives=(Objective("exposure"), Objective("novelty")),
                descriptors=AXES,
                syntax="python",
                idle="it has no operators" if slots.frozen else None,
            ),
            seeds=[problem.evaluator],
            operators=operators,
            assessor=assessor,
            population=Population(MapElites(AXES, EVALUATOR_DEPTH, slots.population, pinned=problem.evaluator)),
            selection=Selection.of(setup.settings),
            observers=[self.panel_update],
        )


def _axes(problem: Problem) -> dict[Descriptor, Measure]:
    """The task's own descriptors, made up to two with size and behaviour."""
    standard: list[tuple[Descriptor, Measure]] = [(SIZE, size), (LEAN, lean)]
    own = {axis: partial(described, axis.name) for axis in problem.descriptors}
    return {**dict(standard[: max(0, 2 - len(own))]), **own}


def _affordable(sizes: SampleSizes, setup: Setup) -> SampleSizes:
    """Under a cap on trials, the audit takes about a tenth of it."""
    if setup.budget.trials is None:
        return sizes
    cases = setup.budget.trials // 20 // setup.settings.repeats
    return sizes._replace(audit=max(12, min(sizes.audit, cases)), validation=max(6, min(sizes.validation, cases // 4)))
