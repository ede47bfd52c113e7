CAPACITY = 100


# EVOLVE-BLOCK-START
# What it is worth to leave a bin with 0, 10, 20, ... 100 of room. This table is best fit: the less, the better.
WORTH = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05]


def priority(size, room):
    """How good it is to put an item of this size into a bin with this much room. An empty bin is always offered."""
    step, part = divmod(room - size, 10)
    return WORTH[step] + (WORTH[step + 1] - WORTH[step]) * part / 10


# EVOLVE-BLOCK-END


def pack(items):
    """The bin of each item. The rule sees one item at a time, which is what makes the packing online."""
    rooms, places = [CAPACITY], []
    for size in items:
        room = max((room for room in dict.fromkeys(rooms) if room >= size), key=lambda room: priority(size, room))
        place = rooms.index(room)
        rooms[place] -= size
        places.append(place)
        if room == CAPACITY:
            rooms.append(CAPACITY)
    return places
