"""What decomposition finds of what sentences take for granted, beside a baseline that copies the sentence.

A hypothesis is found when the fixed matcher pairs it with one of the sentence's facts. `recall` is the share found of
the hypotheses that hold, and `false_alarms` of those that do not. The rules were developed on a third of the groups,
chosen by a hash of their ids; the figures are for the other two thirds. No chat model is used.
"""

import asyncio
import random
import statistics
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from benchmarks.harness import arguments, publish, records
from coevolve.embeddings.factory import open_embedder
from coevolve.memory.facts import Source
from coevolve.memory.language.components import DECOMPOSITION, WEIGHTING
from coevolve.memory.language.decomposition import Decomposer
from coevolve.memory.language.matching import matched, worded
from coevolve.memory.language.weighting import Discourse
from coevolve.memory.language.wsd import Senses
from coevolve.memory.stages import Tools

SYSTEMS = ("copy", "stated", "decomposition")
RESAMPLES = 1000


class Item(NamedTuple):
    group: str
    trigger: str
    sentence: str
    hypothesis: str
    holds: bool


def item_sets(data: Any) -> dict[str, list[Item]]:
    def item(record: dict[str, Any], sentence: str, label: str) -> Item:
        return Item(
            record["group"], record["trigger"], record[sentence], record["hypothesis"], record[label] == "entailment"
        )

    implicatures = records(data, "imppres", "implicature")
    return {
        "imppres": [item(r, "premise", "label") for r in records(data, "imppres", "presupposition")],
        "nope": [item(r, "sentence", "label") for r in records(data, "nope", "items")],
        "implicature": [item(r, "premise", "pragmatic_label") for r in implicatures],
    }


def is_for_development(item: Item) -> bool:
    return zlib.crc32(item.group.encode()) % 3 == 0


def statements(sentences: Sequence[str], tools: Tools) -> dict[str, dict[str, list[tuple[str, ...]]]]:
    """What each system gives for each sentence. A fact counts with its pronouns or with their referents."""
    settings, weights = ({k: p.default for k, p in c.parameters.items()} for c in (DECOMPOSITION, WEIGHTING))
    sources = [Source(sentence) for sentence in sentences]
    given = {}
    for source, parts in zip(sources, asyncio.run(Decomposer().run(sources, settings, tools)), strict=True):
        settled = Discourse().weigh(source, Senses(), parts, weights, tools).facts
        facts = [
            (fact.kind, (worded(claim.fact), worded(fact), worded(fact, time=True)))
            for claim, fact in zip(parts.claims, settled, strict=True)
        ]
        given[source.text] = {
            "copy": [(source.text,)],
            "stated": [wordings for kind, wordings in facts if kind == "stated"],
            "decomposition": [wordings for _, wordings in facts],
        }
    return given


def rates(outcomes: Sequence[tuple[Item, bool]]) -> dict[str, float]:
    recall, alarms = (
        statistics.fmean([f for item, f in outcomes if item.holds == holds] or [0]) for holds in (True, False)
    )
    return {"recall": recall, "false_alarms": alarms, "balanced_accuracy": (recall + 1 - alarms) / 2}


def recall_interval(outcomes: Sequence[tuple[Item, bool]]) -> list[float]:
    """95%, by resampling whole groups."""
    groups = defaultdict(list)
    for item, found in outcomes:
        groups[item.group] += [found] if item.holds else []
    rng, pool = random.Random(0), [found for found in groups.values() if found] or [[False]]
    samples = (rng.choices(pool, k=len(pool)) for _ in range(RESAMPLES))
    means = sorted(sum(map(sum, sample)) / sum(map(len, sample)) for sample in samples)
    return [means[RESAMPLES // 40], means[-RESAMPLES // 40]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--development", action="store_true", help="score the development third instead")
    options = parser.parse_args()
    tools, rows, figures = Tools(open_embedder(), None, lambda message: None), [], {}
    for name, every in item_sets(options.data).items():
        items = [item for item in every if is_for_development(item) == options.development]
        given = statements(list(dict.fromkeys(item.sentence for item in items)), tools)
        figures[name] = {"items": len(items)}
        for system in SYSTEMS:
            outcomes = [(i, bool(matched(given[i.sentence][system], [i.hypothesis], tools.embedder))) for i in items]
            size = statistics.fmean(len(own[system]) for own in given.values())
            triggers = sorted({item.trigger for item in items})
            figures[name][system] = rates(outcomes) | {
                "recall_interval": recall_interval(outcomes),
                "facts_per_sentence": size,
                "recall_by_trigger": {t: rates([o for o in outcomes if o[0].trigger == t])["recall"] for t in triggers},
            }
            rows.append([name, system, *rates(outcomes).values(), size])
    publish(["set", "system", "recall", "false alarms", "balanced accuracy", "facts a sentence"], rows, figures)


if __name__ == "__main__":
    main()
