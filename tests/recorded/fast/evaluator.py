def cases(rng):
    for size in (0, 1, 5, 40, 300, 600):
        low = rng.randint(-200, 100)
        yield [rng.randint(-50, 50) for _ in range(size)], low, low + rng.randint(0, 200)
