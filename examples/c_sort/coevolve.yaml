# A program in C, of two files, with an evaluator in OpenEvolve's style. It needs cc.
# With no model, only the numbers between the markers move.
kind: external
protocol: openevolve
description: Shell sort. Sort with as few comparisons as possible. Every comparison must go through less().
program: [sort.c, gaps.h]
evaluator: evaluator.py
files: [main.c]
limits: {seconds: 10}
search: {population_size: 8, max_generations: 10}
