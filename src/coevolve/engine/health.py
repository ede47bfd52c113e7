"""Checks that every track really moves, so that a run which does nothing cannot pass for a normal one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from coevolve.core.generation import Step

# Fewer attempts than this can all fail, or all tie, by ordinary bad luck.
ENOUGH = 12


@dataclass
class Health:
    """What has been seen of one track since its seeds."""

    attempts: int = 0
    admitted: bool = False
    scored: int = 0
    scores: list[float] = field(default_factory=list)
    barren: dict[str, int] = field(default_factory=dict)

    def observe(self, step: Step) -> None:
        assessment = step.assessment
        standings = {each.candidate.id: each.fitness for each in (*assessment.scored, *assessment.population)}
        valid = [fitness.score for fitness in standings.values() if fitness.score is not None]
        self.scores = sorted({*self.scores, *valid})[:2]
        if step.stats.generation == 0:
            return
        self.attempts += len(step.attempts)
        self.admitted |= any(each.candidate.generation > 0 for each in assessment.population)
        for attempt in step.attempts:
            fitness = standings.get(attempt.candidate.id) if attempt.candidate else None
            if attempt.status == "new" and (fitness is None or fitness.valid):
                self.scored += fitness is not None
                self.barren.clear()
            elif attempt.cause != "budget":
                cause = fitness.status if fitness and attempt.status == "new" else attempt.cause or attempt.status
                self.barren[cause] = self.barren.get(cause, 0) + 1

    def findings(self, track: str) -> Iterator[tuple[str, str]]:
        """Each finding's code and message."""
        barren = sum(self.barren.values())
        # A search that has moved and now repeats itself has converged; one that only fails is sick.
        failures = barren - self.barren.get("duplicate", 0) * self.admitted
        if barren and (failures >= ENOUGH or barren == self.attempts):
            causes = ", ".join(f"{count} {cause}" for cause, count in Counter(self.barren).most_common(4))
            yield (
                f"no_valid_offspring:{track}",
                f"The last {barren} attempts of the {track} track gave no valid offspring ({causes}), so it cannot "
                "improve. The report's failures show why: mend the seed, the limits or the model's settings.",
            )
        elif self.scored >= ENOUGH and len(self.scores) == 1:
            yield (
                f"flat_scores:{track}",
                f"All {self.scored} offspring of the {track} track scored the same as its seed, so selection had "
                "nothing to go on. Check that the scorer depends on what evolves, or give it harder cases.",
            )
        elif self.attempts and not self.admitted and (self.scored or barren):  # Else its offspring await their scores.
            yield (
                f"did_not_move:{track}",
                f"The {track} track did not move: none of its {self.attempts} attempts joined the population. "
                "Its seeds may be good already; if not, try more generations or other operators.",
            )
