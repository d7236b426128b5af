"""The tokens with which cells start pods."""

import base64
import json
from datetime import UTC, datetime, timedelta

from gitops.kube.apis import Json

# Each round of renewals makes the cell reload. Half a day is also how long the controller may be down
# before a cloud can start no more agents.
TOKEN_LIFE = timedelta(hours=24)
SHARED_CLOUDS = ""


class Renewals:
    """Has all of a cell's tokens renewed when the first reaches half its life, so that the cell reloads once for them.

    A token's holder is a Team, or `SHARED_CLOUDS` for the Cell's own.
    """

    def __init__(self) -> None:
        self._half_lives: dict[tuple[str, str], datetime] = {}
        self._in_round: set[tuple[str, str]] = set()

    def note(self, cell: str, holder: str, moment: datetime) -> None:
        """The holder's present token on that cell reaches half its life then."""
        self._half_lives[cell, holder] = moment
        self._in_round.discard((cell, holder))

    def is_in_round(self, cell: str, holder: str) -> bool:
        return (cell, holder) in self._in_round

    def start_rounds(self, now: datetime) -> list[tuple[str, str]]:
        """The cell and holder of each token to renew now. One that is not noted again starts no further round."""
        cells = {cell for (cell, _), moment in self._half_lives.items() if moment <= now}
        due = [key for key in self._half_lives if key[0] in cells]
        for key in due:
            del self._half_lives[key]
        self._in_round.update(due)
        return due


def half_life(token: str, account: Json) -> datetime:
    """From the token's own claims, since a server may grant less time than was asked for."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if claims["kubernetes.io"]["serviceaccount"]["uid"] == account["metadata"]["uid"]:
            return datetime.fromtimestamp((claims["iat"] + claims["exp"]) / 2, UTC)
    except (ValueError, LookupError, TypeError, OverflowError):
        pass
    return datetime.min.replace(tzinfo=UTC)
