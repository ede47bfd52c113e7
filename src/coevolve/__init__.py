"""Improve programs, prompts and pipeline settings by evolution, and evolve the tests against them.

The names in `__all__`, here, in `coevolve.memory` and in `coevolve.dspy`, are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each name is imported on first use, so that `import coevolve` costs nothing.
_HOMES = {
    "BaselineComparison": "tuning.baseline",
    "CalibrateTask": "api.kinds.calibrate",
    "CaseResult": "tuning.results",
    "CrossoverStrategy": "core.space",
    "Evaluation": "tuning.evaluating",
    "EvolutionEngine": "api.engine",
    "EvolutionResult": "api.result",
    "EvolvableComponent": "core.space",
    "EvolvableConfig": "api.configs",
    "ExternalTask": "api.kinds.external",
    "GenerationFinished": "api.events",
    "GenerationStats": "core.generation",
    "InputError": "core.errors",
    "MemoryTask": "api.kinds.memory",
    "MutationStrategy": "core.space",
    "Outage": "core.errors",
    "OutputScore": "tuning.judge.score",
    "ParameterDef": "core.space",
    "ProgramTask": "api.kinds.program",
    "RepositoryTask": "api.kinds.repository",
    "Run": "tuning.run",
    "RunFinished": "api.events",
    "RunStarted": "api.events",
    "SelectionStrategy": "core.settings",
    "TuneTask": "api.kinds.tune",
    "Usage": "core.usage",
    "Verdict": "core.conclusion",
    "WarningRaised": "api.events",
    "load_candidate_configs": "api.configs",
    "save_candidate_configs": "api.configs",
}

if TYPE_CHECKING:
    from coevolve.api.configs import EvolvableConfig as EvolvableConfig
    from coevolve.api.configs import load_candidate_configs as load_candidate_configs
    from coevolve.api.configs import save_candidate_configs as save_candidate_configs
    from coevolve.api.engine import EvolutionEngine as EvolutionEngine
    from coevolve.api.events import GenerationFinished as GenerationFinished
    from coevolve.api.events import RunFinished as RunFinished
    from coevolve.api.events import RunStarted as RunStarted
    from coevolve.api.events import WarningRaised as WarningRaised
    from coevolve.api.kinds.calibrate import CalibrateTask as CalibrateTask
    from coevolve.api.kinds.external import ExternalTask as ExternalTask
    from coevolve.api.kinds.memory import MemoryTask as MemoryTask
    from coevolve.api.kinds.program import ProgramTask as ProgramTask
    from coevolve.api.kinds.repository import RepositoryTask as RepositoryTask
    from coevolve.api.kinds.tune import TuneTask as TuneTask
    from coevolve.api.result import EvolutionResult as EvolutionResult
    from coevolve.core.conclusion import Verdict as Verdict
    from coevolve.core.errors import InputError as InputError
    from coevolve.core.errors import Outage as Outage
    from coevolve.core.generation import GenerationStats as GenerationStats
    from coevolve.core.settings import SelectionStrategy as SelectionStrategy
    from coevolve.core.space import CrossoverStrategy as CrossoverStrategy
    from coevolve.core.space import EvolvableComponent as EvolvableComponent
    from coevolve.core.space import MutationStrategy as MutationStrategy
    from coevolve.core.space import ParameterDef as ParameterDef
    from coevolve.core.usage import Usage as Usage
    from coevolve.tuning.baseline import BaselineComparison as BaselineComparison
    from coevolve.tuning.evaluating import Evaluation as Evaluation
    from coevolve.tuning.judge.score import OutputScore as OutputScore
    from coevolve.tuning.results import CaseResult as CaseResult
    from coevolve.tuning.run import Run as Run
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'coevolve' has no attribute {name!r}")
        return getattr(import_module(f"coevolve.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
