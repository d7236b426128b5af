"""Keeping results from one decision to the next, so that only those are made again whose inputs changed.

Inputs are tables. A result is made by a function that reads from them, and the memo notes which entries
it read. With a new memo every result is made, by the same code.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# Any other value counts as changed unless it is the same object, since `1 == True` and YAML tells them apart.
_COMPARED_BY_VALUE = (str, bytes, tuple)


@dataclass
class _Results:
    values: dict[Any, Any] = field(default_factory=dict)
    # An entry is noted by the hash of its table's name and its key. A collision only makes a result again.
    reads: dict[Any, tuple[int, ...]] = field(default_factory=dict)
    changed: set[int] = field(default_factory=set)


class Memo:
    def __init__(self) -> None:
        self.made = 0
        """How many results it has had to make."""
        self.reads: set[int] | None = None
        self._tables: dict[str, Mapping[Any, Any]] = {}
        self._results: dict[str, _Results] = {}

    def given(self, name: str, table: Mapping[K, V]) -> "Table[K, V]":
        """Takes the present state of an input. The caller must not change it afterwards."""
        before, self._tables[name] = self._tables.get(name, {}), table
        if self._results and before is not table:
            differing = [key for key, value in table.items() if before.get(key) is not value]
            keys = [key for key in differing if not _is_same(before.get(key), table[key])]
            if keys := [*keys, *(before.keys() - table.keys())]:
                changed = {hash(name), *(hash((name, key)) for key in keys)}
                for results in self._results.values():
                    results.changed |= changed
        return Table(self, name, table)

    def derive(self, name: str, keys: Iterable[K], make: Callable[[K], V | None]) -> "Table[K, V]":
        """A table of what `make` returns for each key, less the Nones. Its order means nothing.

        Whatever `make` depends on that can change, it has to read from a table of this memo.
        """
        results, wanted = self._results.setdefault(name, _Results()), set(keys)
        reads, changed, values = results.reads, results.changed, dict(results.values)
        stale = {key for key, read in reads.items() if not changed.isdisjoint(read)} if changed else set()
        results.values, results.changed = values, set()
        for key in stale | (reads.keys() - wanted):
            del reads[key]
            values.pop(key, None)
        try:
            for key in wanted - reads.keys():
                self.reads, self.made = set(), self.made + 1
                if (value := make(key)) is not None:
                    values[key] = value
                reads[key] = tuple(self.reads)
        finally:
            self.reads = None
        return self.given(name, values)

    def invert(self, name: str, table: Mapping[str, Iterable[str]]) -> "Table[str, tuple[str, ...]]":
        """For each value that the table lists, the keys that list it, in order."""
        inverted: dict[str, list[str]] = {}
        for key, values in table.items():
            for value in values:
                inverted.setdefault(value, []).append(key)
        return self.given(name, {value: tuple(sorted(keys)) for value, keys in inverted.items()})


class Table(Mapping[K, V]):
    def __init__(self, memo: Memo, name: str, entries: Mapping[K, V]) -> None:
        self._memo, self._name, self._entries = memo, name, entries

    def __getitem__(self, key: K) -> V:
        if self._memo.reads is not None:
            self._memo.reads.add(hash((self._name, key)))
        return self._entries[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self.whole())

    def __len__(self) -> int:
        return len(self.whole())

    def whole(self) -> Mapping[K, V]:
        """A result that reads this is made again when any entry changes."""
        if self._memo.reads is not None:
            self._memo.reads.add(hash(self._name))
        return self._entries


def _is_same(before: object, now: object) -> bool:
    return type(now) in _COMPARED_BY_VALUE and before == now
