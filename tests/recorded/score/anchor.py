def valid(size, sets):
    return 1 <= size <= 200 and len(sets) <= 150 and {each for members in sets for each in members} == set(range(size))


def score(output, size, sets):
    assert all(type(index) is int and 0 <= index < len(sets) for index in output), "an index is not one of sets"
    assert {each for index in output for each in sets[index]} == set(range(size)), "something is not covered"
    return -len(output)
