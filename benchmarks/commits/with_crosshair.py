"""`crosshair diffbehavior` on one function, as the parent in .before/ has it and as the working tree has it."""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from crosshair.main import main


def load(module: str, name: str, roots: list[str]):
    for loaded in [each for each in sys.modules if each.partition(".")[0] == module.partition(".")[0]]:
        del sys.modules[loaded]
    sys.path[:0] = [os.path.abspath(root) for root in roots]
    return getattr(importlib.import_module(module), name)


if __name__ == "__main__":
    module, name, seconds, *roots = sys.argv[1:]
    top, dot, method = name.partition(".")
    pair = sys.modules["pair"] = module_from_spec(ModuleSpec("pair", None))
    pair.old = load(module, top, [os.path.join(".before", root) for root in roots])
    pair.new = load(module, top, roots)
    main(["diffbehavior", f"pair.old{dot}{method}", f"pair.new{dot}{method}", "--per_condition_timeout", seconds])
