def cases(rng):
    """Yield a tuple of arguments for each case. Draw anything random from rng, a random.Random."""
    yield ([(1, 3), (2, 4)],)
    yield ([(8, 10), (1, 3), (2, 6)],)
    yield ([(1, 9), (4, 5)],)
    yield ([],)
