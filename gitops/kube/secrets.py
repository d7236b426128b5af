"""Reading Secrets, and asking for tokens."""

import base64
from datetime import timedelta

from gitops.kube.apis import SECRET, SERVICE_ACCOUNT
from gitops.kube.client import Client


async def read_secret(client: Client, key: str) -> dict[str, bytes] | None:
    secret = await client.get(SECRET, key)
    return (
        {name: base64.b64decode(value) for name, value in secret.get("data", {}).items()} if secret else None
    )


async def request_token(client: Client, account: str, life: timedelta) -> tuple[str, timedelta]:
    """The token and its life, which a server may make shorter than was asked for."""
    request = {"spec": {"expirationSeconds": int(life.total_seconds())}}
    answer = await client.request("POST", SERVICE_ACCOUNT.path(account, "token"), body=request)
    return answer["status"]["token"], timedelta(seconds=answer["spec"]["expirationSeconds"])
