"""Repository tasks on real libraries. `--repos DIR` holds git clones as OWNER+NAME/repo.

    python -m benchmarks.repositories tasks --repos DIR    how many public functions give a task that passes `check`
    python -m benchmarks.repositories tests --repos DIR    goal tests, against Cosmic Ray's mutants and beside Pynguin
    python -m benchmarks.repositories fast --repos DIR --out FOLDER --url URL    goal fast, with the model at that URL

The libraries' code, and whatever is written for it, runs only in the sandbox.
"""
