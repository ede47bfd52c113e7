def cases(rng):
    for size in (8, 12, 20, 30, 40, 60):
        sets = [rng.sample(range(size), rng.randint(2, size // 3)) for _ in range(size // 2)]
        missing = set(range(size)).difference(*sets)
        yield size, sets + [[each] for each in sorted(missing)]
