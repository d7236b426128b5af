"""The Cell reconciler: each cell's base file, and its status."""

from gitops.cluster import apis
from gitops.controller.children import Children, Progress
from gitops.controller.conditions import readiness, report
from gitops.controller.context import Context
from gitops.controller.retention import Retention
from gitops.core import validation
from gitops.core.render import render_cell
from gitops.kube.apis import is_terminating
from gitops.model.cell import CellStatus


class CellReconciler:
    def __init__(self, context: Context, children: Children, retention: Retention) -> None:
        self._context, self._children, self._retention = context, children, retention

    async def reconcile(self, key: str) -> None:
        state, progress = self._context.state, Progress()
        live, found = state.caches["Cell"].get(key), state.all_cells.get(key)
        if not live or not found:
            if self._children.of(f"Cell {key}") and not await self._context.client.get(apis.CELL, key):
                await self._children.prune(f"Cell {key}", lambda obj: False, progress)
        elif not is_terminating(live):
            cell, faults = found
            faults = state.settings_faults or [*faults, *validation.conflicts(cell, state)]
            if not faults:
                await self._children.apply(live, [render_cell(cell, state)], progress)
            problems = [fault.to_notice() for fault in (*faults, *progress.problems)]
            conditions = readiness(problems, "Reconciled", "the cell's base configuration is in place")
            status = CellStatus(
                conditions=conditions,
                problems=problems,
                tenants=state.load(key),
                retention=self._retention.report_of(live),
            )
            await report(self._context, state.caches["Cell"], live, status)
        progress.finish()
