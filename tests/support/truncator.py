"""A function of five arguments whose fault shows only when four things coincide."""

RIGHT = """\
def shorten(text, limit, whole_words, gap, in_order):
    text = text.strip(gap)
    if limit == 0 or len(text) < limit:
        return text
    if not whole_words or gap not in text:
        return text[:limit].strip(gap)
    kept = []
    for word in filter(None, text.split(gap)):
        if len(gap.join([*kept, word])) <= limit:
            kept.append(word)
        elif in_order:
            break
    return gap.join(kept) or text[:limit]
"""
WRONG = RIGHT.replace("len(text) < limit", "len(text) <= limit")
INPUTS = [
    ("the quick brown fox jumps", 12, True, " ", False),
    ("a-slug-of-some-words", 9, False, "-", False),
    ("one two three four", 0, False, " ", True),
    ("keep these words in order", 15, True, " ", True),
]
