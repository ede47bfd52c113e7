def valid(offers):
    return 10 <= len(offers) <= 80 and all(1 <= cost <= 100 and elements for cost, elements in offers)


def score(chosen, offers):
    assert all(type(index) is int and 0 <= index < len(offers) for index in chosen), "an index is out of range"
    covered = {element for index in chosen for element in offers[index][1]}
    assert all(covered.issuperset(elements) for _, elements in offers), "an element is not covered"
    return -sum(offers[index][0] for index in chosen)
