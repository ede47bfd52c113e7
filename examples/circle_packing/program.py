import math

MARGIN = 1e-12


# EVOLVE-BLOCK-START
def centres():
    """One in the middle, and rings around it that are pressed into the square."""
    points = [(0.5, 0.5)]
    for count, reach, turn, edge in [(9, 0.25, 0.1, 0.1), (16, 0.5, 0.1, 0.05)]:
        for step in range(count):
            angle = turn + math.tau * step / count
            x, y = 0.5 + reach * math.cos(angle), 0.5 + reach * math.sin(angle)
            points.append((min(max(x, edge), 1 - edge), min(max(y, edge), 1 - edge)))
    return points


def radii(points):
    """Each circle in turn takes a share of the room around it, and in the last round all of it."""
    sizes = [0.0] * len(points)
    for share in (0.3, 0.3, 0.5, 1.0):
        for i, (x, y) in enumerate(points):
            gaps = [math.dist((x, y), other) - sizes[j] for j, other in enumerate(points) if j != i]
            sizes[i] += share * (min(x, y, 1 - x, 1 - y, *gaps) - sizes[i])
    return sizes


def pack_circles(n):
    points = centres()
    return [(x, y, max(0.0, radius - MARGIN)) for (x, y), radius in zip(points, radii(points), strict=True)]


# EVOLVE-BLOCK-END
