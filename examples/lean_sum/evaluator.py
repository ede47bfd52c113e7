def cases(rng):
    yield (0,)
    yield (1,)
    for _ in range(4):
        yield (rng.randint(5000, 20000),)
