"""The tokens with which cells start pods."""

import base64
import json
from datetime import UTC, datetime, timedelta

from gitops.cluster.context import Context
from gitops.kube.secrets import request_token
from gitops.objects import Json, key_of

# Each round of renewals makes the cell reload. Half a day is also how long the controller may be down
# before a cloud can start no more agents.
_TOKEN_LIFE = timedelta(hours=24)
SHARED_CLOUDS = ""
# A server whose clock is far behind ours gives tokens that are due at once. Each is kept for this long.
_SHORTEST_WAIT = timedelta(minutes=1)


class Renewals:
    """Has all of a cell's tokens renewed when the first reaches half its life, so that the cell reloads once for them.

    A token's holder is a Team, or `SHARED_CLOUDS` for the Cell's own.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._half_lives: dict[str, dict[str, datetime]] = {}
        self._in_round: set[tuple[str, str]] = set()
        self._issued: dict[tuple[str, str], tuple[datetime, datetime]] = {}
        self._controller = context.controller("tokens", self._start_round, is_awaited=False)

    def note(self, cell: str, holder: str, moment: datetime) -> None:
        """The holder's present token on that cell reaches half its life then."""
        self._half_lives.setdefault(cell, {})[holder] = moment
        self._in_round.discard((cell, holder))
        now = self._context.clock.now()
        self._controller.add_at(cell, moment if moment > now else now + _SHORTEST_WAIT)

    def is_due(self, cell: str, holder: str, token: str, account: Json) -> bool:
        moment, now = half_life(token, account), self._context.clock.now()
        issued, at = self._issued.get((cell, key_of(account)), (None, now))
        is_new = moment == issued and now < at + _SHORTEST_WAIT
        return (cell, holder) in self._in_round or (moment <= now and not is_new)

    async def issue(self, cell: str, account: Json) -> str:
        token, _ = await request_token(self._context.client, key_of(account), _TOKEN_LIFE)
        self._issued[cell, key_of(account)] = half_life(token, account), self._context.clock.now()
        return token

    async def _start_round(self, cell: str) -> None:
        """A token that is not noted again after its round starts no further one."""
        first = min(self._half_lives.get(cell, {}).values(), default=None)
        if first and first > self._context.clock.now():
            self._controller.add_at(cell, first)
            return
        for holder in self._half_lives.pop(cell, {}):
            self._in_round.add((cell, holder))
            self._context.wake(*(("cell", cell) if holder == SHARED_CLOUDS else ("team", holder)))


def half_life(token: str, account: Json) -> datetime:
    """From the token's own payload, since a server may grant less time than was asked for."""
    try:
        payload = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if payload["kubernetes.io"]["serviceaccount"]["uid"] == account["metadata"]["uid"]:
            return datetime.fromtimestamp((payload["iat"] + payload["exp"]) / 2, UTC)
    except (ValueError, LookupError, TypeError, OverflowError):
        pass
    return datetime.min.replace(tzinfo=UTC)
