"""Reading the metadata of any Kubernetes object. Objects are plain dicts, as the API server sends them."""

from typing import Any

Json = dict[str, Any]


def key_of(obj: Json) -> str:
    metadata = obj["metadata"]
    return (
        f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])
    )


def title_of(obj: Json) -> str:
    return f"{obj['kind']} {key_of(obj)}"


def labels_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def is_terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]
