"""Which operators a track of code or prompts gets."""

from coevolve.api.kinds.program import TrackSpec
from coevolve.api.task import Workshop
from coevolve.arena.problem import Slots
from coevolve.core.errors import InputError


def uses_model(spec: TrackSpec, track: str, workshop: Workshop) -> bool:
    """A list that names the model beside built-in operators runs without one too. The model alone cannot."""
    if spec.operators == ["model"] and not workshop.roles.chat(track):
        raise InputError(
            f"tracks.{track}.operators is [model], but no model is set. Set models.{track} or models.default.",
            key=["tracks", track, "operators"],
        )
    return bool(workshop.roles.chat(track)) and (spec.operators is None or "model" in spec.operators)


def slots_of(spec: TrackSpec, track: str, workshop: Workshop, default: int) -> Slots:
    count = spec.population or default
    builtin = spec.operators is None or "builtin" in spec.operators
    model = ((count + 1) // 2 if builtin else count) if uses_model(spec, track, workshop) else 0
    return Slots(max(count, workshop.settings.elite_count), model, max(1, count - model) if builtin else 0)


def require_full_isolation(workshop: Workshop) -> None:
    if (isolation := workshop.sandbox.isolation).level != "full":
        raise InputError(
            f"Model-written code cannot be fully confined here. {isolation.description} "
            "To run it all the same, set allow_weak_isolation: true.",
            key=["models"],
        )
