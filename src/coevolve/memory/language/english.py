"""The stages for English, put together."""

from coevolve.memory.facts import Sense
from coevolve.memory.language.decomposition import Decomposer
from coevolve.memory.language.weighting import Discourse
from coevolve.memory.language.wsd import Senses, WordSenses


class English:
    wsd = WordSenses()
    decomposition = Decomposer()

    def background(self) -> Discourse:
        return Discourse()

    def senses(self, result: Senses) -> tuple[Sense, ...]:
        return tuple(Sense(word.text, word.branches[0].synset) for word in result.words)
