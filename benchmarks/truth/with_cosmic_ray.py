"""Runs in Cosmic Ray's environment. It reads a program on standard input, and prints its mutants as a JSON list."""

import json
import random
import sys

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code


def mutants(source, most, seed):
    """Its operators are drawn evenly by family, or the 130 that swap one arithmetic sign would crowd out the rest."""
    nodes, families = list(ast_nodes(get_ast(source))), {}
    for name in sorted(plugins.operator_names()):
        kind = plugins.get_operator(name)
        if not kind.arguments():
            count = sum(1 for node in nodes for _ in kind().mutation_positions(node))
            families.setdefault(name.partition("_")[0], []).extend((kind, at) for at in range(count))
    rng = random.Random(seed)
    drawn = [(rng.expovariate(1 / len(family)), each) for family in families.values() for each in family]
    drawn.sort(key=lambda pair: pair[0])
    found = (mutate_code(source, kind(), at) for _, (kind, at) in drawn[:most])
    return list(dict.fromkeys(text for text in found if text and text != source))


if __name__ == "__main__":
    print(json.dumps(mutants(sys.stdin.read(), *map(int, sys.argv[1:]))))
