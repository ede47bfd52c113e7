"""coevolve as a DSPy optimiser. It needs the extra `dspy`."""

from importlib.util import find_spec

if find_spec("dspy") is None:
    raise ModuleNotFoundError('DSPy is not installed. Install it with: pip install "coevolve[dspy]"', name="dspy")

from coevolve.dspy.optimiser import Coevolve

__all__ = ["Coevolve"]
