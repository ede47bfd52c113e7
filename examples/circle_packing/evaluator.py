def cases(rng):
    yield (26,)
