"""The Cell reconciler: each cell's base file, its key, its shared clouds with their tokens, and its status."""

from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_hex

from gitops.cluster import apis
from gitops.cluster.children import Children, Progress, owned_by, owners_of
from gitops.cluster.conditions import readiness, report
from gitops.cluster.context import Context
from gitops.features.builds.cell_queues import CellQueues
from gitops.features.builds.retention import Retention
from gitops.features.cells.loaded import cell_loaded, reachable
from gitops.features.cells.objects import key_in, key_secret, render_cell
from gitops.features.cells.read_back import ReadBack
from gitops.features.cells.tokens import SHARED_CLOUDS, Renewals, half_life
from gitops.features.clouds.objects import CREDENTIALS_KEY, clouds_file, clouds_secret
from gitops.features.teams.credentials import tokens_in
from gitops.jenkins.report import Report
from gitops.kube.controller import Controller
from gitops.kube.errors import ApiError
from gitops.kube.status import condition_of, record_event, timestamp
from gitops.model import names
from gitops.model.cell import Cell, CellStatus
from gitops.model.live import is_ours, lasting_seats, named_namespaces
from gitops.objects import Json, annotations_of, is_terminating, key_of, title_of
from gitops.rules import validation


class CellReconciler:
    def __init__(self, context: Context) -> None:
        self._context, self._children, self._renewals = context, context.the(Children), context.the(Renewals)
        self._retention, self._read_back = context.the(Retention), context.the(ReadBack)
        self._queues = context.the(CellQueues)
        self._watch(context.controller("cell", self._reconcile, workers=2))

    def _watch(self, cells: Controller) -> None:
        state, caches = self._context.state, self._context.state.caches
        every = caches["Cell"].objects
        in_namespace = caches["Cell"].index(lambda cell: [cell["metadata"]["namespace"]])

        def dedicated(team: Json) -> list[str]:
            return [key for named in named_namespaces(team) for each in named for key in in_namespace[each]]

        def all_if_the_fleets(stored: Json) -> Iterable[str]:
            is_fleets = annotations_of(stored).get(names.BUNDLE_ANNOTATION) == names.fleet_bundle(state.home)
            return every if is_fleets else ()

        def all_if_a_clouds(account: Json) -> Iterable[str]:
            return every if any(owner.startswith("SharedCloud ") for owner in owners_of(account)) else ()

        cells.watch(caches["Cell"])
        cells.watch(caches["Team"], lasting_seats, when=lasting_seats)
        cells.watch(caches["Team"], dedicated, when=named_namespaces)
        cells.watch(caches["PlatformSettings"], lambda settings: every)
        cells.watch(caches["SharedCloud"], lambda cloud: every, when=_lending)
        cells.watch(state.stored, all_if_the_fleets)
        cells.watch(self._children.caches["ServiceAccount"], all_if_a_clouds)
        self._children.watch(cells, "Cell")

    async def _reconcile(self, key: str) -> None:
        await self._read_back.until_asked()
        state, progress = self._context.state, Progress()
        live, found = state.caches["Cell"].get(key), state.all_cells.get(key)
        if not live or not found:
            if self._children.of(f"Cell {key}") and not await self._context.client.get(apis.CELL, key):
                await self._children.prune(f"Cell {key}", lambda obj: False, progress)
        elif not is_terminating(live):
            cell, faults = found
            faults = state.settings_faults or [*faults, *validation.conflicts(cell, state)]
            faults = faults or state.unreadable(names.fleet_bundle(state.home))
            # A Cell that has become invalid gets its tokens too, or they would run out.
            secrets = await self._secrets(live, cell, progress)
            await self._children.apply(live, secrets, progress)
            if not faults:
                shared, left_out = clouds_file(
                    cell, state.holder(cell.metadata.namespace), state.clouds.statuses
                )
                progress.problems += left_out
                files = [self._key_secret(live, cell), render_cell(cell, state), *filter(None, [shared])]
                await self._children.apply(live, files, progress)
                if not progress.failure:
                    wanted = set(map(title_of, files + secrets))
                    await self._children.prune(title_of(live), lambda obj: title_of(obj) in wanted, progress)
            problems = [fault.to_notice() for fault in (*faults, *progress.problems)]
            answer, now = self._read_back.answer(key), timestamp(self._context.clock.now())
            conditions = [
                *readiness(problems, "Reconciled", "the cell's base configuration is in place"),
                reachable(answer, condition_of(live, "Reachable"), now),
                cell_loaded(answer, self._read_back.given(key)),
            ]
            before = live.get("status", {}).get("startedAt")
            started_at = _started_at(answer) if isinstance(answer, Report) else before
            status = CellStatus(
                conditions=conditions,
                problems=problems,
                tenants=state.loads.get(key, 0),
                started_at=started_at,
                supports=self._read_back.supports(key),
                limits_fault=self._queues.fault_of(live),
                retention=self._retention.report_of(live),
            )
            await report(self._context, state.caches["Cell"], live, status)
            if before and started_at != before:
                await record_event(
                    self._context.client, live, "Restarted", f"Jenkins started at {started_at}"
                )
        progress.finish()

    def _key_secret(self, live: Json, cell: Cell) -> Json:
        """The Secret is the only place where the key is kept. One that somebody has swapped is replaced."""
        cache = self._children.caches["Secret"]
        stored = cache.get(f"{cell.metadata.namespace}/{names.cell_config(cell.name)}")
        if stored and (key := key_in(stored)):
            secret = key_secret(cell, key)
            if self._context.applier.is_current(cache.api, stored, owned_by(live, secret)):
                return secret
        return key_secret(cell, token_hex(32))

    async def _secrets(self, live: Json, cell: Cell, progress: Progress) -> list[Json]:
        """The Secret with a token for each account that a cloud has given the cell, if there is any."""
        accounts = self._accounts(cell)
        tokens = {name: token for name, token in self._stored_tokens(live, cell).items() if name in accounts}
        for name, account in accounts.items():
            try:
                if self._renewals.is_due(cell.key, SHARED_CLOUDS, tokens.get(name, ""), account):
                    tokens[name] = await self._renewals.issue(cell.key, account)
            except ApiError as error:
                progress.fail(f"a token for {key_of(account)}", error)
        # A token that could not be renewed is tried again with the pass, and must not start a round each minute.
        moments = [half_life(token, accounts[name]) for name, token in tokens.items()]
        if ahead := [moment for moment in moments if moment > self._context.clock.now()]:
            self._renewals.note(cell.key, SHARED_CLOUDS, min(ahead))
        return [clouds_secret(cell, tokens)] if tokens else []

    def _accounts(self, cell: Cell) -> dict[str, Json]:
        cache, name = self._children.caches["ServiceAccount"], names.borrower_account(cell.key)
        offers = {
            cloud: each.offer for cloud, each in self._context.state.clouds.statuses.items() if each.offer
        }
        found = {cloud: cache.get(f"{offer.namespace}/{name}") for cloud, offer in offers.items()}
        return {cloud: account for cloud, account in found.items() if account and is_ours(account)}

    def _stored_tokens(self, live: Json, cell: Cell) -> dict[str, str]:
        """The Secret is the only place where they are kept. Its digest shows that nobody has swapped one."""
        cache = self._children.caches["Secret"]
        if not (secret := cache.get(f"{cell.metadata.namespace}/{names.clouds_config(cell.name)}")):
            return {}
        stored = tokens_in(secret, CREDENTIALS_KEY)
        tokens = {id_.removeprefix(names.cloud_credential("")): token for id_, token in stored.items()}
        is_intact = self._context.applier.is_current(
            cache.api, secret, owned_by(live, clouds_secret(cell, tokens))
        )
        return tokens if is_intact else {}


def _lending(cloud: Json) -> object:
    status = cloud.get("status", {})
    return status.get("offer"), status.get("full"), set(status.get("holders", {}))


def _started_at(answer: Report) -> str:
    return timestamp(datetime.fromtimestamp(answer.started_at / 1000, UTC))
