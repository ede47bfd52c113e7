from coevolve.search.share import Share


def counts(share, generations, gains_in=()):
    made = []
    for generation in range(1, generations + 1):
        made.append(share.count())
        share.settle(made[-1], gained=generation in gains_in)
    return made


def test_calls_that_gain_nothing_grow_rare_but_never_stop():
    assert [at for at, count in enumerate(counts(Share(1), 32), 1) if count] == [1, 3, 7, 15, 23, 31]


def test_a_gain_restores_the_whole_share_and_a_fixed_one_never_falls():
    assert counts(Share(4), 7, gains_in=[5]) == [4, 2, 1, 0, 1, 4, 2]
    assert counts(Share(2, fixed=True), 4) == [2] * 4
