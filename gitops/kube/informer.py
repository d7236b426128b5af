"""A cache of one kind, kept current by a watch."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from functools import lru_cache

import structlog
from prometheus_client import Counter

from gitops.kube.apis import Api
from gitops.kube.backoff import backoff
from gitops.kube.client import PAGE, Client
from gitops.kube.errors import ApiError
from gitops.objects import Json, key_of

Handler = Callable[[Json | None, Json | None], None]
"""Told of each change, as the object before and after it, once the cache has it."""

HANDLER_ERRORS = Counter(
    "varroa_handler_errors", "Changes whose handling raised an error, by kind.", ["kind"]
)

log = structlog.get_logger()


class Index:
    """The keys of the objects that have a value, such as the Teams that list a namespace."""

    def __init__(self, values_of: Callable[[Json], Iterable[str]]) -> None:
        self._values_of = values_of
        # Most values have one key, and a tuple takes a quarter of the memory of a set.
        self._keys: dict[str, tuple[str] | set[str]] = {}

    def __getitem__(self, value: str) -> list[str]:
        return sorted(self._keys.get(value, ()))

    def values(self) -> list[str]:
        return sorted(self._keys)

    def remove(self, key: str, obj: Json) -> None:
        for value in set(self._values_of(obj)):
            keys = self._as_set(value)
            keys.discard(key)
            if not keys:
                del self._keys[value]

    def add(self, key: str, obj: Json) -> None:
        for value in self._values_of(obj):
            if value in self._keys:
                self._as_set(value).add(key)
            else:
                self._keys[value] = (key,)

    def _as_set(self, value: str) -> set[str]:
        if isinstance(keys := self._keys.get(value, ()), set):
            return keys
        self._keys[value] = as_set = set(keys)
        return as_set


class Informer:
    def __init__(
        self,
        client: Client,
        api: Api,
        *,
        namespace: str = "",
        selector: str = "",
        fields: str = "",
        slim: Callable[[Json], Json] = lambda obj: obj,
        page: int = PAGE,
    ) -> None:
        self.api = api
        self.objects: dict[str, Json] = {}
        self.synced = asyncio.Event()
        self.trouble: ApiError | None = ApiError(0, "not listed yet")
        """Why the cache may be behind. A failure never empties it."""
        self._client, self._namespace, self._selector = client, namespace, selector
        self._fields, self._slim, self._page = fields, slim, page
        self._indexes: list[Index] = []
        self._handlers: list[Handler] = []
        self._version = ""
        self._forgotten: set[str] = set()
        self._writers: dict[str, Context] = {}

    def get(self, key: str) -> Json | None:
        return self.objects.get(key)

    def index(self, values_of: Callable[[Json], Iterable[str]]) -> Index:
        self._indexes.append(index := Index(values_of))
        for key, obj in self.objects.items():
            index.add(key, obj)
        return index

    def on_change(self, handler: Handler) -> None:
        self._handlers.append(handler)

    @contextmanager
    def writing(self, key: str) -> Iterator[None]:
        """The watch may bring a write before its answer does. Its handlers run in the writer's context anyway."""
        self._writers[key] = copy_context()
        try:
            yield
        finally:
            self._writers.pop(key, None)

    async def write(self, key: str, request: Awaitable[Json]) -> Json:
        with self.writing(key):
            return self.observe(await request)

    def observe(self, obj: Json) -> Json:
        """Takes in the answer to a write, so that the writer does not have to wait for the watch."""
        obj = self._trimmed(obj)
        if _version(obj) > int(self._version or 0):
            self._store(key_of(obj), obj)
        return obj

    def forget(self, obj: Json) -> None:
        """Drops an object that has just been deleted. Its events that are still on their way are ignored."""
        cached = self.objects.get(key_of(obj))
        if cached and cached["metadata"]["uid"] == obj["metadata"]["uid"]:
            self._forgotten.add(obj["metadata"]["uid"])
            self._store(key_of(obj), None)

    async def run(self) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            try:
                if not self._version:
                    await self.fill()
                await self._watch()
                if time.monotonic() - started < 1:
                    raise ApiError(0, "the watch ended at once")
                failures = 0
            except ApiError as error:
                # 410 is a version that is too old, and 504 one that a restored server has not reached.
                if error.status in (404, 410, 504):
                    self._version = ""
                failures = 1 if self.trouble is None and time.monotonic() - started > 1 else failures + 1
                self.trouble = error
                log.warning("watch failed", kind=self.api.kind, error=str(error))
                await asyncio.sleep(backoff(failures, first=0.2, longest=10))

    async def fill(self) -> None:
        listed: dict[str, Json] = {}
        version = ""
        async for page in self._client.pages(
            self.api, self._namespace, self._selector, self._fields, self._page
        ):
            listed.update((key_of(item), self._trimmed(item)) for item in page["items"])
            version = page["metadata"]["resourceVersion"]
        self._version = version
        self._forgotten.clear()
        for key in sorted(self.objects.keys() | listed.keys()):
            self._store(key, listed.get(key), listed=True)
        self.trouble = None
        self.synced.set()

    async def _watch(self) -> None:
        stream = self._client.watch(self.api, self._version, self._namespace, self._selector, self._fields)
        async with stream as events:
            self.trouble = None
            async for event in events:
                obj = event["object"]
                self._version = obj["metadata"]["resourceVersion"]
                if obj["metadata"].get("uid") in self._forgotten:
                    if event["type"] == "DELETED":
                        self._forgotten.remove(obj["metadata"]["uid"])
                elif event["type"] in ("ADDED", "MODIFIED"):
                    self._store(key_of(obj), self._trimmed(obj))
                elif event["type"] == "DELETED" and _version(self.objects.get(key_of(obj))) <= _version(obj):
                    self._store(key_of(obj), None)

    def _store(self, key: str, new: Json | None, *, listed: bool = False) -> None:
        old = self.objects.get(key)
        # A list is believed even when it is older, since the cluster may have been restored from a backup.
        # If it only raced a write of ours, the watch that follows brings that write again.
        if _version(new) == _version(old) or (new and not listed and _version(new) < _version(old)):
            return
        if new:
            self.objects[key] = new
        else:
            del self.objects[key]
        for index in self._indexes:
            for update, obj in ((index.remove, old), (index.add, new)):
                if obj:
                    self._guarded(key, update, key, obj)
        context = self._writers.get(key) or copy_context()
        for handler in self._handlers:
            context.run(self._guarded, key, handler, old, new)

    def _guarded(self, key: str, function: Callable[..., None], *arguments: object) -> None:
        """One object that a handler cannot take must stop neither the other handlers nor the watch."""
        try:
            function(*arguments)
        except Exception:
            HANDLER_ERRORS.labels(self.api.kind).inc()
            log.exception("a change was not handled", kind=self.api.kind, object=key)

    def _trimmed(self, obj: Json) -> Json:
        """Field sets are most of an object's size, and only the managers' names are needed from the cache."""
        entries = obj["metadata"].get("managedFields", [])
        managers = _managers(
            *((each.get("manager"), each.get("operation")) for each in entries if not each.get("subresource"))
        )
        return self._slim(obj | {"metadata": obj["metadata"] | {"managedFields": managers}})


@lru_cache
def _managers(*pairs: tuple[str, str]) -> list[Json]:
    """Nearly all objects have the same few, and share one list."""
    return [{"manager": manager, "operation": operation} for manager, operation in pairs]


def _version(obj: Json | None) -> int:
    """Versions of one kind are ordered integers wherever the store is etcd."""
    return int(obj["metadata"]["resourceVersion"]) if obj else 0
