"""What the traits of cases are worth together, and a greedy set cover of them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from coevolve.programs.cases import Case
from coevolve.programs.harness import Traits

# By a trait's first letter: a mutant killed, a reading told apart, a branch of the reference or of the program, a shape
# of input, and a shape with a kind of answer. Whole numbers, so that sums do not depend on their order.
WEIGHTS = {"m": 6, "r": 4, "a": 3, "p": 3, "s": 2, "k": 1}
# What the first, second and third case with a trait are worth: one lucky hit does not settle a kind of fault.
RETURNS = (6, 2, 1)


def worth(each: Iterable[Traits]) -> int:
    """What these cases are worth together."""
    counts = Counter(word for traits in each for word in traits.words)
    return sum(WEIGHTS[word[0]] * sum(RETURNS[:count]) for word, count in counts.items())


def cover(pool: Sequence[Case], traits: Mapping[str, Traits], held: Iterable[Case], count: int) -> list[Case]:
    """Up to `count` of the pool, each the one that adds most to those held and taken. The smaller wins a tie."""
    counts = Counter(word for case in held for word in traits[case.id].words)

    def adds(case: Case) -> int:
        open_words = (word for word in traits[case.id].words if counts[word] < len(RETURNS))
        return sum(WEIGHTS[word[0]] * RETURNS[counts[word]] for word in open_words)

    # What a case adds only falls as others are taken, so an old figure bounds the new one.
    heap = [(-adds(case), len(case.args), at) for at, case in enumerate(pool)]
    heapq.heapify(heap)
    taken: list[Case] = []
    while heap and len(taken) < count:
        bound, length, at = heapq.heappop(heap)
        if (now := adds(pool[at])) < -bound:
            heapq.heappush(heap, (-now, length, at))
        elif now:
            taken.append(pool[at])
            counts.update(traits[pool[at].id].words)
    return taken
