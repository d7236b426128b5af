"""Reading the log of releases and the journal from outside the controller."""

from typing import TypeVar

from gitops.cluster.stored_content import unpack
from gitops.kube.apis import CONFIG_MAP
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.model.packed import Packed

P = TypeVar("P", bound=Packed)


async def read_log(client: Client, key: str, kind: type[P], *, is_needed: bool = False) -> P | str:
    """The log, or why it cannot be had. If it `is_needed`, a refusal is raised."""
    try:
        stored = await client.get(CONFIG_MAP, key)
    except ApiError as error:
        if error.status != 403 or is_needed:
            raise
        return str(error)
    return (unpack(kind, stored) if stored else kind()) or f"the ConfigMap {key} is damaged"
