from hypothesis import given
from hypothesis import strategies as st

from coevolve.embeddings.split import estimate_tokens, halve, split

TEXTS = st.text(st.sampled_from("ab .,\n。é𝄞"), max_size=300)


def words(text):
    return len(text.split())


@given(TEXTS, st.integers(1, 40))
def test_pieces_fit_and_join_to_the_text(text, room):
    pieces = split(text, room, estimate_tokens)
    assert "".join(pieces) == text
    assert all(estimate_tokens(piece) <= room or len(piece) == 1 for piece in pieces)


@given(TEXTS.filter(lambda text: len(text) > 1))
def test_halves_are_shorter_and_join_to_the_text(text):
    assert "".join(halve(text)) == text
    assert all(halve(text))


def test_the_best_boundary_within_reach_is_taken():
    assert split("One two three four.\n\nFive six. Seven eight nine.", 7, words)[0] == "One two three four.\n\n"
    assert split("One two three four. Five six, seven eight nine.", 7, words)[0] == "One two three four. "
    assert split("Go. One two three four five six seven", 6, words)[0] == "Go. One two three four five "
