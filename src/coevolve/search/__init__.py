"""Selection, mutation, crossover, racing, Pareto ranking and archives. Pure."""
