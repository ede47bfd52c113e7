"""Runs in Optuna's environment: this many trials of its default sampler, stored in SQLite."""

import sys

import optuna

if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage="sqlite:///study.db", direction="maximize")
    study.optimize(
        lambda trial: -sum((trial.suggest_float(f"x{number}", 0, 1) - 0.3) ** 2 for number in range(8)),
        n_trials=int(sys.argv[1]),
    )
