"""Improve programs, prompts and pipeline settings by evolution, and evolve the tests against them.

The names in `__all__`, here and in `coevolve.memory`, are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each name is imported on first use, so that `import coevolve` costs nothing.
_HOMES = {
    "BaselineComparison": "tuning.baseline",
    "CalibrateTask": "api.kinds.calibrate",
    "CrossoverStrategy": "core.space",
    "EvolutionEngine": "api.engine",
    "EvolutionResult": "api.result",
    "EvolvableComponent": "core.space",
    "EvolvableConfig": "api.configs",
    "GenerationStats": "core.generation",
    "InputError": "core.errors",
    "MemoryTask": "api.kinds.memory",
    "MutationStrategy": "core.space",
    "Outage": "core.errors",
    "OutputScore": "tuning.judge.score",
    "ParameterDef": "core.space",
    "ProgramTask": "api.kinds.program",
    "SelectionStrategy": "core.settings",
    "TuneTask": "api.kinds.tune",
    "load_candidate_configs": "api.configs",
    "save_candidate_configs": "api.configs",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'coevolve' has no attribute {name!r}")
        return getattr(import_module(f"coevolve.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
