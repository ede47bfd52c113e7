def cases(rng):
    for _ in range(20):
        yield ([(rng.randint(10, 30), rng.sample(range(40), rng.randint(2, 8))) for _ in range(30)],)
