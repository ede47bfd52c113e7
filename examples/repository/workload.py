"""What the package is used for: the keywords of a few long texts."""

import random

from textstats import Document, shorten

rng = random.Random(0)
vocabulary = ["".join(rng.choices("aeioulnrst", k=rng.randint(2, 9))) for _ in range(900)]
for length in (400, 900, 1500):
    text = " ".join(rng.choices(vocabulary, k=length))
    print(shorten(text, 40), Document(text).keywords())
