"""Keys that wait for a pass. No key is handed out twice at once, and no change is lost."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator


class WorkQueue:
    def __init__(self, group_of: Callable[[str], str] = lambda key: key, share: int = 1) -> None:
        """Groups take turns, and at most `share` keys of one group are out at a time."""
        self._group_of, self._share = group_of, share
        self._waiting: dict[str, str] = {}
        self._turns: OrderedDict[str, OrderedDict[str, None]] = OrderedDict()
        self._out: dict[str, str] = {}
        self._out_by_group: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._waiting)

    def __iter__(self) -> Iterator[str]:
        return iter(self._waiting)

    def __contains__(self, key: str) -> bool:
        return key in self._waiting

    def add(self, key: str) -> None:
        if key not in self._waiting:
            group = self._waiting[key] = self._group_of(key)
            self._turns.setdefault(group, OrderedDict())[key] = None

    def take(self) -> str | None:
        """The next key that may run now. It is out until `done` is called for it."""
        free = (keys for group, keys in self._turns.items() if self._out_by_group[group] < self._share)
        key = next((key for keys in free for key in keys if key not in self._out), None)
        if key is not None:
            group = self._out[key] = self._waiting.pop(key)
            self._out_by_group[group] += 1
            keys = self._turns.pop(group)
            del keys[key]
            if keys:
                self._turns[group] = keys
        return key

    def done(self, key: str) -> None:
        self._out_by_group -= Counter([self._out.pop(key)])
