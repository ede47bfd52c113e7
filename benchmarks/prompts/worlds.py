"""Simulated prompt tasks, and the stand-in model that rewrites their prompts. Only the standard library is used here,
so that a peer's environment can import it.

A system has two modules, each with a prompt and with hidden rules whose frequencies follow Zipf's law. A case needs up
to three rules, and is right if each stands in its own module's prompt and is followed. Long prompts are followed less
well, and some answers are right by luck. Every call draws its luck anew.

- plain: feedback names one missed rule for each module.
- harmful: a rewrite often adds a line that silently breaks some of the cases.
- conflict: some rules have a rival, and of the two only the later line holds.
- trace: feedback says only right or wrong, and the missed rule shows in the module's own output.
"""

import re
from collections import Counter
from collections.abc import Mapping
from random import Random
from typing import Any
from zlib import crc32

KINDS = ("plain", "harmful", "conflict", "trace")
MODULES = ("extract", "decide")
START = {module: f"You are the {module} step of a system that routes tickets." for module in MODULES}

RULES = 18
RULES_NEEDED, NEED_WEIGHTS = (0, 1, 2, 3), (5, 45, 35, 15)
FOLLOWED, LUCK = 0.95, 0.05
# Each line of a prompt beyond this many makes it so much less likely to be followed.
FREE_LINES, LINE_PENALTY = 10, 0.005
# The stand-in's chances in one rewrite: to learn each missed rule that it is shown, up to a number of them; to lose a
# line; to add one that says nothing; and, in the harmful world, to add one that breaks a share of the cases.
LEARNS, MOST_LEARNT, FORGETS, PADS, HARMS = 0.6, 3, 0.15, 0.4, 0.35
BROKEN_SHARES = (0.05, 0.1, 0.2, 0.4)
RIVAL_PAIRS = 5

Prompts = Mapping[str, str]
Case = dict[str, Any]


class World:
    def __init__(self, kind: str, seed: int) -> None:
        self.kind, self.seed = kind, seed
        self.metric_calls = self.rewrites = 0
        self._draws: Counter[tuple[str, ...]] = Counter()
        self._needs: dict[str, list[tuple[str, int]]] = {}
        self._held: dict[str, tuple[set[int], list[int], float]] = {}
        order = Random(f"{seed} rivals").sample(range(RULES), 2 * RIVAL_PAIRS if kind == "conflict" else 0)
        self._rivals = dict(zip(order, reversed(order), strict=True))

    def cases(self, count: int, part: str = "train") -> list[Case]:
        """What a case needs stays hidden here."""
        rng = Random(f"{self.seed} {part}")
        rules = [(module, rule) for module in MODULES for rule in range(RULES)]
        weights = [1 / (rule + 1) for _, rule in rules]
        tickets = [f"{part}-{number}" for number in range(count)]
        for ticket in tickets:
            self._needs[ticket] = sorted(set(rng.choices(rules, weights, k=rng.choices(RULES_NEEDED, NEED_WEIGHTS)[0])))
        return [{"ticket": ticket} for ticket in tickets]

    def test_score(self, prompts: Prompts) -> float:
        """The expected score on a thousand other cases."""
        cases = self.cases(1000, "test")
        return sum(self._chance(prompts, case["ticket"]) for case in cases) / len(cases)

    def answer(self, prompts: Prompts, case: Case) -> dict[str, Any]:
        """One metric call: the score, the feedback, and each module's input and output."""
        self.metric_calls += 1
        ticket = case["ticket"]
        self._draws[key := (ticket, *(prompts[module] for module in MODULES))] += 1
        rng = Random(f"{self.seed} {key} {self._draws[key]}")
        right = rng.random() < self._chance(prompts, ticket)
        notes = {}
        for module in MODULES:
            held = self._read(prompts[module])[0]
            missed = [rule for owner, rule in self._needs[ticket] if owner == module and rule not in held]
            notes[module] = f" It missed rule {module}-{rng.choice(missed)}." if missed and not right else ""
        hidden = self.kind == "trace"
        return {
            "score": float(right),
            "feedback": "Right." if right else "Wrong." + ("" if hidden else "".join(notes.values())),
            "calls": {module: {"input": ticket, "output": "Done." + notes[module] * hidden} for module in MODULES},
        }

    def rewrite(self, request: str) -> str:
        """The stand-in. It reads the request alone: the prompt in the first fence, after the heading if there is one,
        and the missed rules that the rest mentions. It makes no use of any other advice."""
        self.rewrites += 1
        rng = Random(f"{self.seed} rewrite {self.rewrites}")
        fence = re.search(r"```\w*\n(.*?)\n```", request.rpartition("## The prompt to improve")[2], re.S)
        assert fence
        first, *lines = fence[1].strip().split("\n")
        module = next(module for module in MODULES if module in first)
        if lines and rng.random() < FORGETS:
            del lines[rng.randrange(len(lines))]
        missed = dict.fromkeys(re.findall(rf"missed rule ({module}-\d+)", request))
        for rule in [rule for rule in missed if rng.random() < LEARNS][:MOST_LEARNT]:
            lines = [*(line for line in lines if line != f"Apply rule {rule}."), f"Apply rule {rule}."]
        if self.kind == "harmful" and rng.random() < HARMS:
            lines.append(f"Take shortcut {rng.randrange(10**6)}.")
        if rng.random() < PADS or [first, *lines] == fence[1].strip().split("\n"):
            lines.append(f"Take care over point {rng.randrange(10**6)}.")
        return "\n".join(["```", first, *lines, "```"])

    def _chance(self, prompts: Prompts, ticket: str) -> float:
        chance = FOLLOWED
        for module in MODULES:
            held, shortcuts, attention = self._read(prompts[module])
            if any(owner == module and rule not in held for owner, rule in self._needs[ticket]):
                return LUCK
            if any(_breaks(shortcut, ticket) for shortcut in shortcuts):
                return LUCK
            chance *= attention
        return max(chance, LUCK)

    def _read(self, prompt: str) -> tuple[set[int], list[int], float]:
        """The rules that hold, the harmful lines, and how well so long a prompt is followed."""
        if prompt not in self._held:
            rules: set[int] = set()
            for rule in map(int, re.findall(r"Apply rule \w+-(\d+)", prompt)):
                rules = rules - {self._rivals.get(rule)} | {rule}
            attention = max(0.0, 1 - LINE_PENALTY * max(0, len(prompt.split("\n")) - FREE_LINES))
            self._held[prompt] = rules, [int(each) for each in re.findall(r"shortcut (\d+)", prompt)], attention
        return self._held[prompt]


def _breaks(shortcut: int, ticket: str) -> bool:
    mixed = crc32(ticket.encode()) * (2 * shortcut + 1) * 0x9E3779B97F4A7C15 % 2**64
    return mixed / 2**64 < BROKEN_SHARES[shortcut % len(BROKEN_SHARES)]
