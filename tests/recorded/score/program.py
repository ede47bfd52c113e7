def cover(size, sets):
    missing, chosen = set(range(size)), []
    for index, members in enumerate(sets):
        if missing.intersection(members):
            chosen.append(index)
            missing.difference_update(members)
    return chosen
