"""Evolve the memory in phases: word senses first, whose winners then seed the whole pipeline.

    python examples/memory/phases.py runs/phases

Run it again with the same folder to resume.
"""

import argparse
import logging
from pathlib import Path

from coevolve import EvolutionEngine, load_candidate_configs, save_candidate_configs

EXAMPLES = Path(__file__).resolve().parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description="Evolve word senses, and then the whole memory.")
    parser.add_argument("out", type=Path, help="the folder for both runs")
    parser.add_argument("--generations", type=int, nargs=2, default=(20, 50), help="the most for each phase")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("coevolve").setLevel(logging.INFO)

    first = EvolutionEngine(population_size=8, max_generations=options.generations[0])
    senses = first.run(EXAMPLES / "word_senses", out=options.out / "phase_1")
    winners = options.out / "phase_1_candidates.json"
    save_candidate_configs(senses.candidates(), winners)
    print(f"Word senses: {senses.evidence.reason}")

    second = EvolutionEngine(population_size=10, max_generations=options.generations[1])
    whole = second.run(EXAMPLES / "memory", out=options.out / "phase_2", seeds=load_candidate_configs(winners))
    print(f"The whole memory: {whole.evidence.reason}")
    if rag := whole.baseline:
        print(f"Held-out quality is {rag.quality:.2f}, and plain RAG's is {rag.baseline_quality:.2f}.")
        print(f"For 1,000 tokens of context it is {rag.efficiency:.1f}, and {rag.baseline_efficiency:.1f}.")
    print(f"Use it with: Memory('memory.db', config='{whole.folder}')")


if __name__ == "__main__":
    main()
