"""The parameters of the wsd, decomposition and weighting stages."""

from coevolve.core.space import EvolvableComponent

COMPONENTS: dict[str, EvolvableComponent] = {}
