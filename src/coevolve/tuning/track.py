"""The one track of a tuning job, composed from its settings."""

from collections.abc import Sequence
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import stream
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.core.space import Space
from coevolve.core.usage import Budget
from coevolve.search.archives import Archive, Elitist, Nsga2, Specialists
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.track import Track
from coevolve.tuning.assessor import ConfigAssessor
from coevolve.tuning.bayesian import BayesianSearch
from coevolve.tuning.breeding import TRACK, Breeder, RandomSearch
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.holdout import Holdout
from coevolve.tuning.method import Method, MethodChoice
from coevolve.tuning.minibatch import SCHEDULES, EvolutionStrategy
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Race
from coevolve.tuning.reflection.operator import Reflection
from coevolve.tuning.reflection.selection_set import SelectionSet
from coevolve.tuning.reflection.sizes import Sizes
from coevolve.tuning.reruns import Reruns
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.setup_cost import setup_is_dear
from coevolve.tuning.split import Split


def config_track(
    space: Space,
    split: Split,
    runner: CaseRunner,
    given: Sequence[Candidate],
    *,
    settings: Settings,
    budget: Budget,
    rewriter: Rewriter | None,
    reruns: Reruns | None,
    sizes: Sizes,
) -> tuple[Track, ConfigAssessor, MethodChoice]:
    """The track, and the parts of it that the job reads. The first of the `given` configurations is the start."""
    goal, start, size = runner.goal, given[0].values, settings.population_size
    usual = SelectionStrategy.NSGA2 if goal.pareto else SelectionStrategy.TOURNAMENT
    selection = Selection.of(settings, default=usual, objectives=goal.objectives)
    keeps_front = selection.strategy == SelectionStrategy.NSGA2 and len(goal.objectives) > 1
    archive: Archive = Nsga2(size, goal.objectives) if keeps_front else Elitist(size, settings.elite_count)

    race = Race(runner, drops=settings.racing and goal.separable, keeps_front=keeps_front)
    at_random, bayesian = RandomSearch(space, start, settings), BayesianSearch(space, start, settings, race)
    methods = [
        Method("evolution", Breeder(space, start, settings, rewriter), race.screen),
        Method("random", at_random, race.screen),
        Method("bayesian", bayesian, bayesian.screen, draws_founders=False),
    ]
    for name, schedule in SCHEDULES.items():
        strategy = EvolutionStrategy(space, start, settings, race, schedule)
        methods.append(Method(name, strategy, strategy.screen, draws_founders=False))
    if rewriter:
        reflection = Reflection(space, start, settings, rewriter, SelectionSet(runner, sizes))
        methods.append(Method("reflective", reflection, reflection.screen, draws_founders=False, steering=reflection))
    dear = partial(setup_is_dear, bayesian.design, runner)
    method = MethodChoice(methods, space, goal, len(split.train), settings, budget, dear)
    if method.current.steering:
        archive = Specialists(size, elites=size // 2)
    panel = TrainingPanel(runner.id, split.train, goal, space.prompts)
    assessor = ConfigAssessor(
        runner, space, panel, given, race=race, method=method, threshold=settings.convergence_threshold
    )
    room = size - len(given) if method.current.draws_founders else 0
    track = Track(
        TrackInfo(name=TRACK, objectives=goal.objectives, sign=goal.sign, measure=goal.measure),
        seeds=list(dict.fromkeys([*given, *at_random.founders(room, stream(settings.seed, TRACK, 0))])),
        operators=[method],
        assessor=assessor,
        population=Population(archive, settings.islands, settings.migration_interval, goal.objectives),
        selection=selection,
        observers=[reruns or Holdout(runner, split.holdout, assessor, sparing=bool(method.current.steering))],
        width=1,
    )
    return track, assessor, method
