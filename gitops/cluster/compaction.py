"""Making what the caches keep smaller, by keeping equal parts once."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from gitops.bundles.content import Content
from gitops.model.base import Model
from gitops.objects import Json

M = TypeVar("M", bound=Model)

# Others can edit our objects, and a part is remembered after its object has gone. So only small ones are shared.
_LARGEST_SHARED_BYTES = 1024


def compacted(model: M) -> M:
    """The same model, which now shares with others its set of the fields that were given.

    pydantic makes one for each instance, of up to 728 bytes, and those are a fifth of what is kept for a Team.
    Sharing is safe because our models are frozen, and `model_copy` copies the set.
    """
    object.__setattr__(model, "__pydantic_fields_set__", _shared_set(frozenset(model.model_fields_set)))
    for value in vars(model).values():
        for part in value if type(value) is list else [value]:
            if isinstance(part, Model):
                compacted(part)
    return model


@lru_cache(maxsize=1024)
def _shared_set(fields: frozenset[str]) -> set[str]:
    return set(fields)


def compacted_content(content: Content) -> Content:
    """The same content. A catalog item has the same lines in every bundle that uses it."""
    for entry in content.entries:
        vars(entry)["lines"] = shared_lines(entry.lines)
    return compacted(content)


def shared_lines(lines: Mapping[str, int]) -> Mapping[str, int]:
    """Of each field in a file. Files of one kind name the same fields, often on the same lines."""
    return _shared_lines(*lines.items()) if sum(map(len, lines)) <= _LARGEST_SHARED_BYTES else lines


@lru_cache(maxsize=256)
def _shared_lines(*lines: tuple[str, int]) -> dict[str, int]:
    return {sys.intern(field): line for field, line in lines}


def with_shared_parts(obj: Json) -> Json:
    """A Team's objects repeat their labels and their owner, and many Teams have the same roles and quotas."""
    metadata = _sharing(obj["metadata"], "labels", "ownerReferences")
    return _sharing(obj, "rules", "roleRef", "spec", "status") | {"metadata": metadata}


def with_shared_conditions(obj: Json) -> Json:
    """Objects that were synced in the same second mostly have the same."""
    if not (conditions := obj.get("status", {}).get("conditions")):
        return obj
    return obj | {"status": obj["status"] | {"conditions": list(map(_shared, conditions))}}


def _sharing(parent: Json, *keys: str) -> Json:
    return parent | {key: _shared(parent[key]) for key in keys if key in parent}


def _shared(part: Any) -> Any:
    return _shared_part(text) if len(text := to_json(part)) <= _LARGEST_SHARED_BYTES else part


@lru_cache(maxsize=2048)
def _shared_part(text: bytes) -> Any:
    return from_json(text)
