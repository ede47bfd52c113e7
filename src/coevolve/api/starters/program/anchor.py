"""What is trusted. It may be slow, as long as it is plainly right."""


def valid(intervals):
    return all(len(interval) == 2 and interval[0] <= interval[1] for interval in intervals)


def reference(intervals):
    """Join any two intervals that share a point, until no two do."""
    left = [tuple(interval) for interval in intervals]
    for i, (a, b) in enumerate(left):
        for j, (c, d) in enumerate(left[:i]):
            if a <= d and c <= b:
                others = left[:j] + left[j + 1 : i] + left[i + 1 :]
                return reference([*others, (min(a, c), max(b, d))])
    return sorted(left)
