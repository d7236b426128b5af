"""The status of each ComposedBundle, from the content that the sync has stored for it."""

from gitops.cluster.conditions import MOST_NOTICES, readiness, report
from gitops.cluster.context import Context
from gitops.model import names
from gitops.model.composed_bundle import ComposedBundleStatus
from gitops.objects import annotations_of, is_terminating


class BundleReconciler:
    def __init__(self, context: Context) -> None:
        self._context, self._state, self._cache = (
            context,
            context.state,
            context.state.caches["ComposedBundle"],
        )
        controller = context.controller("bundle", self._reconcile, workers=4)
        controller.watch(self._cache)
        controller.watch(
            self._state.stored, lambda stored: [annotations_of(stored).get(names.BUNDLE_ANNOTATION, "")]
        )

    async def _reconcile(self, key: str) -> None:
        live, stored, content = (
            self._cache.get(key),
            self._state.stored_content(key),
            self._state.content(key),
        )
        if live and stored and content and not is_terminating(live):
            problems = [fault.to_notice() for fault in content.faults[:MOST_NOTICES]]
            status = ComposedBundleStatus(
                conditions=readiness(problems, "Resolved", "every input has been read"),
                problems=problems,
                revision=annotations_of(stored).get(names.REVISION_ANNOTATION),
                inputs=self._state.inputs(key),
            )
            await report(self._context, self._cache, live, status)
