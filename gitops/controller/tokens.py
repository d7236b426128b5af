"""The tokens with which cells start pods."""

import base64
import json
from datetime import UTC, datetime, timedelta

from gitops.kube.apis import Json

# Each renewal makes the cell reload. Half a day is also how long the controller may be down
# before a cloud can start no more agents.
TOKEN_LIFE = timedelta(hours=24)


def half_life(token: str, account: Json) -> datetime:
    """From the token's own claims, since a server may grant less time than was asked for."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if claims["kubernetes.io"]["serviceaccount"]["uid"] == account["metadata"]["uid"]:
            return datetime.fromtimestamp((claims["iat"] + claims["exp"]) / 2, UTC)
    except (ValueError, LookupError, TypeError, OverflowError):
        pass
    return datetime.min.replace(tzinfo=UTC)
