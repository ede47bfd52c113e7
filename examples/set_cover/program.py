from collections import Counter


def cover(offers):
    holders = Counter(element for _, elements in offers for element in set(elements))
    missing, chosen = set(holders), []

    def appeal(index):
        cost, elements = offers[index]
        # With these powers this is the textbook rule: the most new elements for the money.
        value = sum(holders[element] ** -0.0 for element in missing.intersection(elements))
        return value / cost**1.0

    while missing:
        chosen.append(max(range(len(offers)), key=appeal))
        missing.difference_update(offers[chosen[-1]][1])
    return chosen
