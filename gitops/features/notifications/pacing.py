"""When a route's news is ripe: once it has stopped changing, so that one commit makes one message."""

from dataclasses import dataclass

from gitops.features.notifications.news import Told
from gitops.kube.backoff import backoff

_LONGEST_GATHERING_SECONDS = 120


@dataclass
class Pace:
    due: float = 0
    """Until then there is no need to look."""
    _since: float | None = None
    _seen: Told | None = None
    _failures: int = 0

    def is_ripe(self, told: Told, now: float, delay: float, *, is_catching_up: bool) -> bool:
        """A cluster that never comes to rest is told of all the same."""
        self._since = now if self._since is None else self._since
        is_steady, self._seen = told == self._seen and not is_catching_up, told
        if is_steady or now - self._since >= max(_LONGEST_GATHERING_SECONDS, 2 * delay):
            return True
        self.due = now + delay
        return False

    def failed(self, now: float) -> None:
        self._failures += 1
        self.due = now + backoff(self._failures, first=2, longest=300)
