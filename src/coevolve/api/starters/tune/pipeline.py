"""Decides whether two names mean the same company. Replace it with your own pipeline."""

import re

LEGAL_FORMS = re.compile(r"\b(ltd|inc|llc|gmbh|co)\b\.?", re.IGNORECASE)


def pieces(name, config):
    if config["cleaning"]["lower_case"]:
        name = name.lower()
    if config["cleaning"]["drop_legal_form"]:
        name = LEGAL_FORMS.sub("", name)
    letters, size = re.sub(r"\W", "", name), config["matching"]["piece_size"]
    return {letters[start : start + size] for start in range(len(letters) - size + 1)}


def answer(config, case):
    """Return a number, a mapping of metrics, or {"answer": text} to have it judged. It may be async."""
    left, right = pieces(case["left"], config), pieces(case["right"], config)
    likeness = len(left & right) / max(len(left | right), 1)
    decision = "same" if likeness >= config["matching"]["threshold"] else "different"
    return {"accuracy": decision == case["category"], "feedback": f"said {decision} at likeness {likeness:.2f}"}
