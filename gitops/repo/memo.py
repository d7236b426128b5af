"""Keeping results from one decision to the next, so that only those are made again whose inputs changed.

Inputs are tables. A result is made by a function that reads from them, and the memo notes which entries
it read. With a new memo every result is made, by the same code.
"""

from array import array
from bisect import bisect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, compress
from operator import is_not
from typing import Any, TypeVar

from gitops.batches import batch, in_turn
from gitops.model.policy_index import Policies

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# Any other value counts as changed unless it is the same object, since `1 == True` and YAML tells them apart.
_COMPARED_BY_VALUE = (str, bytes, tuple, Policies)
_FEW_CHANGES = 8
_MOST_NOT_JOINED = 64
_ABSENT = object()


class _Reads:
    """The entries that each result has read, each as the hash of its table's name and its key.

    A collision only makes a result again. A result's hashes are packed into bytes, which take a fifth of the
    memory and are quick to search.
    """

    def __init__(self) -> None:
        self.by_key: dict[Any, bytes] = {}
        self._not_joined: set[Any] = set()

    def update(self, made: Mapping[Any, bytes], gone: set[Any]) -> None:
        self._not_joined.update(key for key, read in made.items() if self.by_key.get(key) != read)
        self.by_key |= made
        for key in gone:
            del self.by_key[key]
        if len(self._not_joined) > _MOST_NOT_JOINED or "_joined" not in vars(self):
            self._not_joined = set()
            vars(self).pop("_joined", None)

    def readers(self, entries: set[int]) -> set[Any]:
        if not entries:
            return set()
        suspects = self.by_key if len(entries) > _FEW_CHANGES else self._search(entries)
        return {key for key in suspects if not entries.isdisjoint(array("q", self.by_key.get(key, b"")))}

    def _search(self, entries: set[int]) -> set[Any]:
        """One search through all of them is ten times as quick as one search for each result."""
        joined, ends, keys = self._joined
        places = (place for each in entries for place in _places(array("q", [each]).tobytes(), joined))
        return {keys[bisect(ends, place)] for place in places} | self._not_joined

    @cached_property
    def _joined(self) -> tuple[bytes, Sequence[int], list[Any]]:
        reads = self.by_key.values()
        return b"".join(reads), array("q", accumulate(map(len, reads))), list(self.by_key)


class _Results:
    def __init__(self) -> None:
        self.tables: set[str | tuple[str]] = set()
        """Those of which any of them has read an entry, and as `(name,)` those that one has read whole."""
        self.reads = _Reads()
        self.changed: set[int] = set()
        self.keys: list[Any] = []
        """Those that were last asked for."""


class Memo:
    def __init__(self) -> None:
        self.made = 0
        """How many results it has had to make."""
        self._reading: tuple[set[str | tuple[str]], set[int]] | None = None
        self._tables: dict[str, Mapping[Any, Any]] = {}
        self._keys: dict[str, list[Any]] = {}
        """Of each table, as the same list for as long as no entry comes or goes."""
        self._results: dict[str, _Results] = {}
        self._inverted: dict[str, object] = {}

    def given(self, name: str, table: Mapping[K, V]) -> "Table[K, V]":
        """Takes the present state of an input. The caller must not change it afterwards."""
        before = self._tables.get(name, {})
        return self._put(name, table, changed_keys(before, table) if self._results else [])

    def derive(
        self, name: str, keys: Iterable[K], make: Callable[[K], V | None], *, is_heavy: bool = False
    ) -> "Table[K, V]":
        """A table of what `make` returns for each key, less the Nones. Its order means nothing.

        Whatever `make` depends on that can change, it has to read from a table of this memo. With `is_heavy`,
        the results are made as a `batch`.
        """
        results = self._results.setdefault(name, _Results())
        wanted = self._keys_of(keys) if isinstance(keys, Table) else list(keys)
        known, values = results.reads.by_key.keys(), self._tables.get(name, {})
        stale = results.reads.readers(results.changed)
        is_same = wanted is results.keys or wanted == results.keys
        new, gone = (set(), set()) if is_same else (wanted - known, known - wanted)
        # Nothing is stored until all are made, so that a `make` which raises leaves the memo as it was.
        due, run = list((stale - gone) | new), batch if is_heavy else in_turn
        made = dict(zip(due, run(partial(self._make, make), due), strict=True))
        self.made += len(made)
        results.tables.update(*(tables for _, tables, _ in made.values()))
        results.reads.update({key: read for key, (_, _, read) in made.items()}, gone)
        results.changed, results.keys = set(), wanted
        latest = {key: value for key, (value, _, _) in made.items()} | dict.fromkeys(gone)
        if differing := {key: each for key, each in latest.items() if not _is_same(values.get(key), each)}:
            values = {**values, **differing}
            for key in [key for key, value in differing.items() if value is None]:
                del values[key]
        return self._put(name, values, list(differing))

    def invert(self, name: str, table: Mapping[str, Iterable[str]]) -> "Table[str, tuple[str, ...]]":
        """For each value that the table lists, the keys that list it, in order."""
        if self._inverted.get(name) is table:
            return Table(self, name, self._tables[name])
        inverted: dict[str, list[str]] = {}
        for key, values in table.items():
            for value in values:
                inverted.setdefault(value, []).append(key)
        self._inverted[name] = table
        return self.given(name, {value: tuple(sorted(keys)) for value, keys in inverted.items()})

    def note(self, table: str | tuple[str], entry: int) -> None:
        if self._reading:
            self._reading[0].add(table)
            self._reading[1].add(entry)

    def _keys_of(self, table: "Table[K, Any]") -> list[K]:
        if table.whole() is not self._tables.get(table.name):
            return list(table)
        if table.name not in self._keys:
            self._keys[table.name] = list(table)
        return self._keys[table.name]

    def _make(self, make: Callable[[K], V], key: K) -> tuple[V, set[str | tuple[str]], bytes]:
        """The result, and the tables and entries that it read."""
        tables, entries = self._reading = set(), set()
        try:
            return make(key), tables, array("q", entries).tobytes()
        finally:
            self._reading = None

    def _put(self, name: str, table: Mapping[K, V], changed: list[K]) -> "Table[K, V]":
        before, self._tables[name] = self._tables.get(name, {}), table
        if any(key not in before or key not in table for key in changed):
            self._keys.pop(name, None)
        for results in self._results.values() if changed else ():
            if name in results.tables:
                results.changed.update(hash((name, key)) for key in changed)
            if (name,) in results.tables:
                results.changed.add(hash(name))
        return Table(self, name, table)


class Table(Mapping[K, V]):
    def __init__(self, memo: Memo, name: str, entries: Mapping[K, V]) -> None:
        self._memo, self.name, self._entries = memo, name, entries

    def __getitem__(self, key: K) -> V:
        self._memo.note(self.name, hash((self.name, key)))
        return self._entries[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self.whole())

    def __len__(self) -> int:
        return len(self.whole())

    def whole(self) -> Mapping[K, V]:
        """A result that reads this is made again when any entry changes."""
        self._memo.note((self.name,), hash(self.name))
        return self._entries


def changed_keys(before: Mapping[K, object], now: Mapping[K, object]) -> list[K]:
    if before is now:
        return []
    if list(before) == list(now):
        suspects = list(compress(now, map(is_not, before.values(), now.values())))
    else:
        suspects = [*now, *(before.keys() - now.keys())]
    return [key for key in suspects if not _is_same(before.get(key, _ABSENT), now.get(key, _ABSENT))]


def _places(part: bytes, whole: bytes) -> Iterator[int]:
    place = -1
    while (place := whole.find(part, place + 1)) >= 0:
        yield place


def _is_same(before: object, now: object) -> bool:
    return before is now or (type(now) in _COMPARED_BY_VALUE and before == now)
