from collections import Counter

CAPACITY = 100


def valid(items):
    """On a handful of items, one bin more or less is luck, and evaluators would hunt for nothing else."""
    return 40 <= len(items) <= 200 and all(1 <= size <= CAPACITY for size in items)


def score(places, items):
    loads = Counter()
    for place, size in zip(places, items, strict=True):
        assert type(place) is int, "a bin is a whole number"
        loads[place] += size
    assert max(loads.values()) <= CAPACITY, "a bin is overfull"
    return -(-sum(items) // CAPACITY) / len(loads)
