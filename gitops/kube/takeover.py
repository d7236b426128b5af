"""Taking fields from other managers.

A forced apply reverts a field that it declares, but leaves one that somebody added. Once such a
field is ours, an apply that omits it removes it.
"""

from gitops.kube.apis import Api
from gitops.kube.client import Client
from gitops.objects import Json, key_of

# When one of our own kinds is adopted, these have declared the whole object, as git now does, so their labels
# and annotations are taken too. Any other label or annotation is its writer's to keep.
_WHOLE_OBJECT_MANAGERS = ("kubectl", "kubectl-client-side-apply", "before-first-apply")


async def take_over(client: Client, api: Api, live: Json, *, adopting: bool) -> Json:
    """The object, with our Apply entry owning all of its content."""
    ours: Json = {
        "manager": client.manager,
        "operation": "Apply",
        "apiVersion": api.version,
        "fieldsType": "FieldsV1",
    }
    fields: Json = {}
    others = []
    changed = False
    for entry in live["metadata"].get("managedFields", []):
        if entry.get("subresource"):
            others.append(entry)
        elif (entry["manager"], entry["operation"]) == (client.manager, "Apply"):
            ours = entry
            fields = _union(fields, entry.get("fieldsV1", {}))
        else:
            taken, left = _split(entry, api, adopting=adopting)
            fields, changed = _union(fields, taken), changed or bool(taken)
            others += [entry | {"fieldsV1": left}] if left else []
    if not changed:
        return live
    patch: list[Json] = [
        # Naming the version makes a concurrent edit a conflict.
        {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]},
        {"op": "replace", "path": "/metadata/managedFields", "value": [ours | {"fieldsV1": fields}, *others]},
    ]
    return await client.patch(api, key_of(live), patch)


async def remove_unowned(client: Client, api: Api, live: Json, desired: Json) -> Json:
    """What a mutating webhook has added belongs to no manager, so no apply removes it."""
    patch = _surplus({key: live[key] for key in api.content if key in live}, desired)
    version = {"resourceVersion": live["metadata"]["resourceVersion"]}
    return await client.patch(api, key_of(live), patch | {"metadata": version})


def _surplus(live: Json, desired: Json) -> Json:
    """A merge patch that removes the keys which only `live` has."""
    both = (key for key in live if isinstance(live[key], dict) and isinstance(desired.get(key), dict))
    return dict.fromkeys(live.keys() - desired.keys()) | {
        key: _surplus(live[key], desired[key]) for key in both
    }


def _split(entry: Json, api: Api, *, adopting: bool) -> tuple[Json, Json]:
    left = dict(entry.get("fieldsV1", {}))
    taken = {f"f:{key}": left.pop(f"f:{key}") for key in api.content if f"f:{key}" in left}
    if (
        adopting
        and entry["manager"] in _WHOLE_OBJECT_MANAGERS
        and (metadata := dict(left.pop("f:metadata", {})))
    ):
        if moved := {key: metadata.pop(key) for key in ("f:labels", "f:annotations") if key in metadata}:
            taken["f:metadata"] = moved
        if metadata:
            left["f:metadata"] = metadata
    return taken, left


def _union(one: Json, other: Json) -> Json:
    return {key: _union(one.get(key, {}), other.get(key, {})) for key in one | other}
