"""What each rule of presupposition and inference is worth: the statements that are found only with it.

The items are the development third of IMPPRES and NOPE, and the model-written suite of the decomposition stage. A rule
that finds nothing on any of them has no place.
"""

from collections import Counter
from unittest.mock import patch

from benchmarks.harness import arguments, publish
from benchmarks.presupposition import Item, is_for_development, item_sets, statements
from coevolve.api.files.cases import read_cases
from coevolve.embeddings.factory import open_embedder
from coevolve.memory.evolving.suites import shipped_cases
from coevolve.memory.language import inferences, presuppositions
from coevolve.memory.language.matching import matched
from coevolve.memory.stages import Tools

TABLES = [(presuppositions, "CLAUSE_RULES"), (presuppositions, "NOUN_RULES"), (inferences, "RULES")]


def found(items: list[Item], tools: Tools, known: dict) -> Counter[bool]:
    """How many hypotheses are found, of those that hold and of those that do not."""
    given = statements(list(dict.fromkeys(item.sentence for item in items)), tools)
    counts: Counter[bool] = Counter()
    for item in items:
        facts = given[item.sentence]["decomposition"]
        if (key := (*facts, item.hypothesis)) not in known:
            known[key] = bool(matched(facts, [item.hypothesis], tools.embedder))
        counts[item.holds] += known[key]
    return counts


def main() -> None:
    data, tools, known = arguments(__doc__).parse_args().data, Tools(open_embedder(), None, lambda message: None), {}
    sets = {name: list(filter(is_for_development, items)) for name, items in item_sets(data).items()}
    cases = read_cases(shipped_cases("decomposition"))
    sets["suite"] = [Item("", "", case["text"], fact, True) for case in cases for fact in case["facts"]]
    whole, figures = {name: found(items, tools, known) for name, items in sets.items()}, {}
    for module, table in TABLES:
        for rule in getattr(module, table):
            with patch.object(module, table, [other for other in getattr(module, table) if other is not rule]):
                lost = {name: whole[name] - found(items, tools, known) for name, items in sets.items()}
            figures[rule.__name__.strip("_")] = {name: [own[True], own[False]] for name, own in lost.items()}
    rows = [[rule, *(f"{right} / {wrong}" for right, wrong in own.values())] for rule, own in figures.items()]
    print("Each cell has those that hold, and those that do not.")
    publish(["rule", *sets], rows, figures)


if __name__ == "__main__":
    main()
