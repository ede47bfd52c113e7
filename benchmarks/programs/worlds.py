"""Five landscapes, and the stand-in model that moves on them. Frozen: change nothing here to tune.

The stand-in reads only the request. It changes the last program that it finds there, whatever it is asked to try.

- ladder: a child is a rung up 3 times in 10, and otherwise the same, lower or broken.
- separable: a child changes one of 16 parts, or takes a better part from another program in the request.
- deceptive: the seed's approach ends at 0.4. One child in 12 starts another from its foot, and one of those reaches 1.
- noisy: the ladder, with noise of two rungs on each evaluation.
- instructed: the ladder, where hints in the system prompt raise or lower the chance of a rung.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from benchmarks.programs import scoring
from benchmarks.programs.scoring import CEILINGS, LEVELS, PARTS, seal, true_score

LANDSCAPES = ("ladder", "separable", "deceptive", "noisy", "instructed")
UP, SAME, BROKEN = 0.3, 0.2, 0.05
SWITCH, BORROW = 1 / 12, 0.25
UNINSTRUCTED = 0.12
FAULT = "[9]"
HINTS = {
    "Profile before you change anything.": 0.1,
    "Change one thing at a time.": 0.1,
    "Check the edge cases by hand.": 0.1,
    "Reuse work between iterations.": 0.1,
    "Rewrite everything at each step.": -0.05,
    "Prefer the shortest code.": -0.05,
    "Name things with care.": 0.0,
    "Comment each function.": 0.0,
    "Keep the imports tidy.": 0.0,
    "Think aloud first.": 0.0,
}
BODIES = (
    "    chosen = []\n    for item in sorted(items):\n        if item not in chosen:\n"
    "            chosen.append(item)\n",
    "    chosen = list(items)\n    while len(chosen) > 3:\n        chosen.remove(max(chosen))\n",
    "    table = {0: ()}\n    for item in items:\n        table |= {k + item: (*v, item) for k, v in table.items()}\n"
    "    chosen = table[max(table)]\n",
    "    chosen = [a for a, b in zip(items, reversed(items)) if a >= b]\n",
)
STATE = re.compile(r'STATE = "([\d ]+);(\d+)"')
PROMPT = re.compile(r"## The prompt to improve.*?(`{3,})\w*\n(.*?)\n\1", re.DOTALL)
IDEAS = [{"idea": f"Idea {n}", "description": "Use another method.", "approach_type": f"type {n}"} for n in range(3)]


@dataclass(frozen=True)
class State:
    """`draft` numbers the call that wrote it, so no two programs are alike."""

    approach: int
    levels: tuple[int, ...]
    draft: int = 0

    @classmethod
    def first(cls, landscape: str) -> "State":
        return cls(0, (0,) * (PARTS if landscape == "separable" else 1))

    @classmethod
    def all_in(cls, text: str) -> list["State"]:
        found = [(list(map(int, numbers.split())), int(draft)) for numbers, draft in STATE.findall(text)]
        return [cls(numbers[0], tuple(numbers[1:]), draft) for numbers, draft in found]

    def score(self, landscape: str) -> float:
        return true_score(landscape, self.approach, list(self.levels))

    def program(self, *, broken: bool = False) -> str:
        state = f"{self.approach} {' '.join(map(str, self.levels))};{self.draft}"
        return (
            f'STATE = "{state}"\nSEAL = "{seal(state)}"\n\n\ndef choose(items):\n{BODIES[self.approach]}'
            f"    return chosen\n\n\ndef solve():\n    choose([4, 2, 7, 5]{FAULT * broken})\n    return STATE, SEAL\n"
        )

    def moved(self, part: int, level: int) -> "State":
        return replace(self, levels=(*self.levels[:part], max(0, level), *self.levels[part + 1 :]))


def evaluator(landscape: str) -> str:
    return Path(scoring.__file__).read_text().replace('LANDSCAPE = "ladder"', f'LANDSCAPE = "{landscape}"')


def reply(landscape: str, seed: int, number: int, system: str, request: str) -> str:
    """To call `number` of a run. `request` is the whole conversation but for the `system` prompt."""
    rng = Random(f"{landscape} {seed} {number}")
    if found := PROMPT.search(request):
        return f"```text\n{_rewritten(found[2], rng)}\n```"
    if "Return ONLY a JSON array" in system + request:
        return json.dumps(IDEAS)
    *others, parent = State.all_in(request) or [State.first(landscape)]
    child = replace(_child(landscape, parent, others, system, rng), draft=number)
    return f"```python\n{child.program(broken=rng.random() < BROKEN)}```"


def _child(landscape: str, parent: State, others: list[State], system: str, rng: Random) -> State:
    if landscape == "separable":
        return _with_a_part_changed(parent, others, rng)
    if landscape == "deceptive" and rng.random() < SWITCH:
        return State(rng.choice([each for each in range(len(CEILINGS)) if each != parent.approach]), (0,))
    up, draw = UP, rng.random()
    if landscape == "instructed":
        up = UNINSTRUCTED + sum(odds for hint, odds in HINTS.items() if hint in system)
    return parent.moved(0, parent.levels[0] + (1 if draw < up else 0 if draw < up + SAME else -rng.randint(1, 3)))


def _with_a_part_changed(parent: State, others: list[State], rng: Random) -> State:
    better = [(part, new) for other in others for part, new in enumerate(other.levels) if new > parent.levels[part]]
    if rng.random() < BORROW and better:
        return parent.moved(*rng.choice(better))
    part = rng.randrange(PARTS)
    return parent.moved(part, min(LEVELS, parent.levels[part] + (1 if rng.random() < 0.4 else -1)))


def _rewritten(prompt: str, rng: Random) -> str:
    """It gains two hints at random, and may lose one."""
    held = [hint for hint in HINTS if hint in prompt]
    absent = [hint for hint in HINTS if hint not in held]
    if held and (not absent or rng.random() < 0.5):
        prompt = prompt.replace(rng.choice(held), "")
    return " ".join([*prompt.split(), *rng.sample(absent, min(2, len(absent)))])
