"""What a server says of a model's length. Each kind of server says it in a place of its own."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from coevolve.core.identity import Json
from coevolve.embeddings.backend import Report
from coevolve.embeddings.client import SyncClient


@dataclass(frozen=True, slots=True)
class Detected:
    """`tokenizer` names the dialect of the server's /tokenize, where it has one."""

    report: Report = field(default_factory=Report)
    tokenizer: Literal["llama.cpp", "vllm", "tei"] | None = None
    batch_size: int | None = None


def root_of(base_url: str) -> str:
    return base_url.removesuffix("/v1")


def detect(client: SyncClient) -> Detected:
    """Asks no other host than that of `base_url`. OpenAI itself reports nothing, so it is not asked."""
    if client.spec.base_url is None:
        return Detected()
    readers: tuple[Callable[[SyncClient, str], Detected], ...] = (_listed, _ollama, _lm_studio, _tei)
    found = (read(client, root_of(client.spec.base_url)) for read in readers)
    return next((detected for detected in found if detected.report.length), Detected())


def _listed(client: SyncClient, root: str) -> Detected:
    """llama.cpp and vLLM."""
    entries = _objects(_at(client.optional("/models"), "data"))
    entry = _entry(entries, client.spec.model)
    if entry is None and len(entries) == 1 and entries[0].get("owned_by") == "llamacpp":
        entry = entries[0]  # It serves its one model under any name.
    if meta := _at(entry, "meta"):
        lengths = {f"meta.{place} in /models": _at(meta, place) for place in ("n_ctx_train", "n_ctx")}
        return Detected(_least(lengths), "llama.cpp")
    return Detected(_least({"max_model_len in /models": _at(entry, "max_model_len")}), "vllm")


def _ollama(client: SyncClient, root: str) -> Detected:
    shown = client.optional(f"{root}/api/show", {"model": client.spec.model})
    place = f"{_at(shown, 'model_info', 'general.architecture')}.context_length"
    info = _at(shown, "model_info")
    if isinstance(info, dict) and place not in info:
        place = next((name for name in info if name.endswith(".context_length")), place)
    served = re.search(r"^num_ctx\s+(\d+)", str(_at(shown, "parameters")), re.MULTILINE)
    return Detected(
        _least({f"{place} in /api/show": _at(info, place), "num_ctx in /api/show": served and int(served[1])})
    )


def _lm_studio(client: SyncClient, root: str) -> Detected:
    for route, listing in (("/api/v1/models", "models"), ("/api/v0/models", "data")):
        if entry := _entry(_objects(_at(client.optional(root + route), listing)), client.spec.model):
            lengths = {
                f"{place} in {route}": entry.get(place) for place in ("max_context_length", "loaded_context_length")
            }
            for instance in _objects(entry.get("loaded_instances"))[:1]:
                lengths[f"the loaded context_length in {route}"] = _at(instance, "config", "context_length")
            return Detected(_least(lengths))
    return Detected()


def _tei(client: SyncClient, root: str) -> Detected:
    info = client.optional(f"{root}/info")
    report = _least({"max_input_length in /info": _at(info, "max_input_length")})
    return Detected(report, "tei", _positive(_at(info, "max_client_batch_size")))


def _entry(entries: list[dict[str, Any]], model: str) -> dict[str, Any] | None:
    for entry in entries:
        aliases = entry.get("aliases")
        if model in (entry.get("id"), entry.get("key"), *(aliases if isinstance(aliases, list) else ())):
            return entry
    return None


def _least(lengths: Mapping[str, Json]) -> Report:
    stated = {where: length for where, length in lengths.items() if _positive(length)}
    where = min(stated, key=stated.__getitem__, default="")
    return Report(stated.get(where), where)


def _positive(value: Json) -> int | None:
    return value if type(value) is int and value > 0 else None


def _objects(value: Json) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _at(value: Json, *path: str) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
