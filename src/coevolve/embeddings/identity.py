"""Which model this is. A server may put another model behind the same name, so a model is known by what it answers."""

import math
import re
from dataclasses import dataclass

from coevolve.core.identity import Json

# Stored identities hold the start of this text's vector, so the text can never change. It fits the smallest limit.
CANARY = "blue river"
SIGNATURE_LENGTH = 32
# Relative distance. Other hardware or another runtime moves a vector by about 0.002, and another model by about 1.
TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class ModelIdentity:
    """Compare two with `matches`: rounding differs from one machine to the next. One with no signature, as a
    person may write it, is known by its name alone."""

    name: str
    dimension: int = 0
    signature: tuple[float, ...] = ()

    @classmethod
    def of(cls, name: str, canary_vector: list[float]) -> "ModelIdentity":
        """The signature is a fold of the whole vector, so that a sparse one has a signature too."""
        folds = (sum(canary_vector[start::SIGNATURE_LENGTH]) for start in range(SIGNATURE_LENGTH))
        return cls(name, len(canary_vector), tuple(round(float(fold), 5) for fold in folds))

    def matches(self, other: "ModelIdentity") -> bool:
        if not (self.signature and other.signature):
            sizes = {self.dimension, other.dimension} - {0}
            return self.name == other.name and len(sizes) < 2
        if (self.name, self.dimension, len(self.signature)) != (other.name, other.dimension, len(other.signature)):
            return False
        return math.dist(self.signature, other.signature) <= TOLERANCE * math.hypot(*self.signature)

    def to_json(self) -> Json:
        return {"name": self.name, "dimension": self.dimension, "signature": list(self.signature)}

    @classmethod
    def from_json(cls, data: Json) -> "ModelIdentity":
        """Raises KeyError, TypeError or ValueError for anything but a name, or a mapping that holds one."""
        fields = {"name": data} if isinstance(data, str) else dict(data)
        name = re.sub(r"^(onnx|openai):", "", fields["name"])
        return cls(name, int(fields.get("dimension", 0)), tuple(float(x) for x in fields.get("signature", ())))
