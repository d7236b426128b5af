"""A command leaves its entry on the object that it edits, in the same write. The controller copies it to the journal.

So a command that is run while no controller is, or whose effect is undone at once, is logged too.
"""

import uuid
from collections.abc import Callable

from pydantic import Field

from gitops.features.delivery.entries import Entry
from gitops.kube.apis import Api
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.base import Model
from gitops.model.diagnostics import shorten
from gitops.model.status import Pause
from gitops.objects import Json, annotations_of

_MOST_KEPT, _LONGEST_REASON, _TRIES = 10, 500, 10


class _Actions(Model):
    entries: dict[str, Entry] = Field(default={})


def actions_of(obj: Json) -> dict[str, Entry]:
    """By id, oldest first."""
    try:
        return _Actions.read_back(annotations_of(obj).get(names.ACTIONS_ANNOTATION, "{}")).entries
    except ValueError:
        return {}


def action(kind: str, text: str, signature: Pause, version: str = "") -> Entry:
    reason = shorten(signature.reason, _LONGEST_REASON)
    return Entry(kind=kind, at=signature.at, by=signature.by, version=version, text=text, detail=reason)


def edit(live: Json, annotations: Json, spec: Json | None = None, entry: Entry | None = None) -> Json:
    """A merge patch that holds only if the object is still as `live` has it."""
    if entry:
        entries = [*actions_of(live).items(), (uuid.uuid4().hex[:12], entry)][-_MOST_KEPT:]
        kept = _Actions(entries=dict(entries)).model_dump_json(exclude_defaults=True)
        annotations = annotations | {names.ACTIONS_ANNOTATION: kept}
    metadata = {"annotations": annotations, "resourceVersion": live["metadata"]["resourceVersion"]}
    return {"metadata": metadata} | ({"spec": spec} if spec else {})


async def amend(client: Client, api: Api, key: str, patch_for: Callable[[Json], Json | None]) -> Json | None:
    """The object as written. None if it is gone, or `patch_for` has no patch for it."""
    tries = _TRIES
    while (live := await client.get(api, key)) and (patch := patch_for(live)):
        try:
            return await client.patch(api, key, patch)
        except ApiError as error:
            if not error.is_race or not (tries := tries - 1):
                raise
    return None
