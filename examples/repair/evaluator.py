"""The tests that the function's author wrote. It passes them all."""


def cases(rng):
    yield (1, 1, 1)
    yield (1970, 1, 1)
    yield (1999, 12, 31)
    yield (2023, 3, 1)
    yield (2024, 2, 29)
    yield (2024, 3, 1)
