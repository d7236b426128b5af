"""Keeping the journal, from a queue of its own. A commit that only changes objects makes it write nothing."""

import asyncio
from collections.abc import Iterator

from gitops.cluster.context import Context
from gitops.features.delivery.comparison import Comparison, Move, Observation
from gitops.features.delivery.entries import Journal
from gitops.features.delivery.log_store import LogStore
from gitops.features.delivery.releases import Release
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.live import given_namespaces, pipelines_of
from gitops.model.seats import ACTIVE
from gitops.objects import Json, annotations_of, is_terminating, key_of
from gitops.sync.journal import ReleaseLog

_ANY = "any"


class Recorder:
    def __init__(self, context: Context) -> None:
        self._context, self._caches, self._log = context, context.state.caches, context.the(ReleaseLog)
        self._store = store = LogStore(context, names.JOURNAL, Journal)
        self._marked = self._caches["Team"].index(lambda team: [_ANY] * any(_marks(team)))
        self._evacuating = self._caches["Cell"].index(lambda cell: [_ANY] * _evacuates(cell))
        self._moves: list[Move] | None = None
        """Those that are not in the journal yet. None on a replica that does not lead, which moves nobody."""
        self._judged: str | None = None
        self._failure: ApiError | None = None
        self._controller = controller = context.controller("journal", self._reconcile, is_awaited=False)
        one, logs = [names.SINGLETON], (store.key, self._log.store.key)
        controller.watch(self._caches["ConfigRepo"], lambda repo: one)
        controller.watch(self._caches["Team"], lambda team: one * any(_marks(team)), when=_marks)
        controller.watch(self._caches["Cell"], lambda cell: one * _evacuates(cell), when=_evacuates)
        controller.watch(store.cache, lambda config_map: one * (key_of(config_map) in logs))
        self._caches["Team"].on_change(self._note_move)
        controller.add_all(one)

    @property
    def journal(self) -> Journal:
        return self._store.cached or Journal()

    @property
    def trouble(self) -> tuple[str, str] | None:
        """Why the log of releases or the journal is not whole, as a condition's reason and message."""
        failures = (("the log of releases", self._log.failure), ("the journal", self._failure))
        refused = [f"{what}: {error}" for what, error in failures if error and not error.is_race]
        damage = list(filter(None, [self._log.store.damage, self._store.damage]))
        return (
            ("ApplyFailed" if refused else "LogDamaged", "; ".join(refused + damage))
            if refused or damage
            else None
        )

    async def _reconcile(self, key: str) -> None:
        self._moves = self._moves or []
        seen, before = self._observe(), self.trouble
        try:
            await self._write(seen)
            self._failure = None
        except ApiError as error:
            self._failure = error
            raise
        finally:
            if self.trouble != before:
                self._context.wake("configrepo", names.SINGLETON)
        del self._moves[: len(seen.moves)]
        self._judged = (seen.repo or {}).get("status", {}).get("releasedRevision")

    async def _write(self, seen: Observation) -> None:
        if (
            not self._store.cache.get(self._store.key)
            and Comparison(Journal(), seen).next_journal() == Journal()
        ):
            return
        stored, is_due = await self._store.load()
        before = stored or Journal()
        if (journal := Comparison(before, seen).next_journal()) != before or is_due:
            await self._store.save(await asyncio.to_thread(lambda: self._store.packed(journal.trimmed())))

    def _observe(self) -> Observation:
        log, teams, cells = self._log, self._caches["Team"].objects, self._caches["Cell"].objects
        is_logged = log.failure or (log.logged and log.origin and log.logged.revision == log.origin.revision)
        return Observation(
            now=self._context.clock.now(),
            repo=self._caches["ConfigRepo"].get(names.SINGLETON),
            teams=[teams[name] for name in self._marked[_ANY]],
            evacuating=[cells[key] for key in self._evacuating[_ANY]],
            moves=list(self._moves or []),
            commits=list(self._commits()),
            leaving=log.history.leaving if is_logged else None,
            has_cell=self._context.state.has_cell,
            judged=self._judged,
        )

    def _commits(self) -> Iterator[Release]:
        yield from filter(None, [self._log.origin, self._log.logged])
        yield from self._log.history.releases
        if self._log.refused:
            yield self._log.refused

    def _note_move(self, old: Json | None, new: Json | None) -> None:
        if self._moves is None or not old or not new or is_terminating(new):
            return
        left, arrived = _active_cells(old), _active_cells(new)
        # A Team that stops being a tenant, or whose status has been lost, has not moved.
        if set(left) - set(arrived) and pipelines_of(new) and given_namespaces(new):
            self._moves.append(Move(new, left, arrived))
            self._controller.add(names.SINGLETON)


def _marks(team: Json) -> tuple[bool, str | None]:
    return names.PAUSED_ANNOTATION in annotations_of(team), annotations_of(team).get(names.ACTIONS_ANNOTATION)


def _evacuates(cell: Json) -> bool:
    return cell["spec"].get("evacuate") is True


def _active_cells(team: Json) -> list[str]:
    seats = team.get("status", {}).get("placement", [])
    return [f"{seat['namespace']}/{seat['cell']}" for seat in seats if seat["role"] == ACTIVE]
