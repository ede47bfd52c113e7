def cases(rng):
    for _ in range(8):
        yield ([rng.randint(20, 50) for _ in range(100)],)
