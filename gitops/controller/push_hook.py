"""The forge's hook, which starts a sync without waiting for the next poll. Any replica can take it."""

import time
import uuid

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gitops.cluster import apis
from gitops.cluster.context import Context
from gitops.features.delivery.connection import forge_secret, repo_spec
from gitops.forge.connect import FORGES
from gitops.forge.http import ForgeError
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.config_repo import ForgeSpec
from gitops.serving import read_body

# GitHub's own cap on a hook's payload.
_LARGEST_BODY = 25 * 1024 * 1024
# Strangers can call this, and must not be able to turn each call into one to the API server.
_SECRET_SECONDS = 5


def push_hook_route(context: Context) -> Route:
    client = context.client.unfenced()
    cached: dict[ForgeSpec, tuple[float, bytes]] = {}

    async def secret_of(forge: ForgeSpec) -> bytes:
        expires, secret = cached.get(forge, (0.0, b""))
        if time.monotonic() > expires:
            try:
                secret = (await forge_secret(context, forge)).get("webhookSecret", b"").strip()
            except (ForgeError, ApiError):
                secret = b""
            cached.clear()
            cached[forge] = (time.monotonic() + _SECRET_SECONDS, secret)
        return secret

    async def receive(request: Request) -> Response:
        spec = repo_spec(context.state)
        if not spec or not spec.forge or not (secret := await secret_of(spec.forge)):
            raise HTTPException(
                404, "hooks need the ConfigRepo's spec.forge, and webhookSecret in its Secret"
            )
        # Nothing in the payload is believed, or even parsed: the sync asks git itself.
        if not FORGES[spec.forge.kind].is_authentic(
            request.headers, await read_body(request, _LARGEST_BODY), secret
        ):
            raise HTTPException(401, "the signature or token does not match")
        patch = {"metadata": {"annotations": {names.SYNC_ANNOTATION: uuid.uuid4().hex}}}
        try:
            await client.patch(apis.CONFIG_REPO, names.SINGLETON, patch)
        except ApiError:
            raise HTTPException(
                503, "the API server did not take the request; the next poll will sync"
            ) from None
        return PlainTextResponse("sync requested\n", 202)

    return Route("/hooks/push", receive, methods=["POST"])
