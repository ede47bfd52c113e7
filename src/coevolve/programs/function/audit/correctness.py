"""The verdict where the goal is to be right."""

from dataclasses import replace

from coevolve.programs.function.audit.measuring import Measurer
from coevolve.programs.function.audit.rule import Evidence, Ruling
from coevolve.search.verdict import compared, shown_worse


class CorrectnessRule:
    """A gain needs more fresh cases passed beyond chance, all of the user's own, and none lost that the seed passed."""

    trials = 0

    async def decide(self, evidence: Evidence, measurer: Measurer) -> Ruling:
        fresh, broken = evidence.fresh, evidence.broken
        old, new = [float(pair.start_passed) for pair in fresh], [float(pair.after.ok) for pair in fresh]
        verdict = compared("share of cases passed", old, new, groups=[pair.batch for pair in fresh])
        passes = f"passes {sum(new):.0f} of {len(fresh)} {'' if evidence.closed else 'fresh '}cases"
        unchanged = measurer.champion == measurer.start
        if unchanged:
            reason = f"No program beat the seed, which {passes}."
        else:
            reason = f"The champion {passes}{f', and the seed {sum(old):.0f}' if measurer.start else ''}."
        mended = sum(pair.after.ok and not pair.start_passed for pair in evidence.pairs)
        worse = shown_worse(verdict) or len(broken) >= max(1, mended)
        if broken:
            reason += f" It fails {len(broken)} that the seed passes."
        if evidence.closed:
            reason += " The anchor admits too few inputs that the search had not used, so none are left to audit on."
            return Ruling(replace(verdict, kind="unverified", reason=reason, low=None, high=None), keep_start=worse)
        if own := sum(pair.case.id in evidence.own for pair in evidence.failures):
            reason += f" It fails {own} of the task's own cases."
        if own or broken:
            verdict = replace(verdict, kind="no_gain_shown")
        elif verdict.kind != "improved" and not unchanged:
            reason += " That is too little to rule out chance."
        return Ruling(replace(verdict, reason=reason), keep_start=worse)
