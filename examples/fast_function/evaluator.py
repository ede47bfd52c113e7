def cases(rng):
    """Small cases test that a program is right. Large ones, drawn afresh in each generation, time it."""
    yield (0,)
    yield (10,)
    for _ in range(3):
        yield (rng.randint(200, 500),)
