"""Whether what a viewer sees has changed. It is worked out once for each change, however many tabs ask."""

from gitops.dashboard.folders import folder_tree
from gitops.dashboard.history import history_signature
from gitops.dashboard.identity import Viewer
from gitops.dashboard.overview import status_of
from gitops.dashboard.views import Sources, View


class Signatures:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._basis: object = None
        self._known: dict[Viewer, object] = {}

    def of(self, viewer: Viewer) -> object:
        evidence = self._sources.evidence()
        # Doubts can begin with nothing but time passing, so they are judged at every look. They read no Team.
        basis = (
            self._sources.changes.count,
            self._sources.state.verdict(evidence).doubts,
            evidence.report.model_copy(update={"last_fetch": None}),
        )
        if basis != self._basis:
            self._basis, self._known = basis, {}
        if viewer not in self._known:
            view = View(self._sources, viewer)
            status = status_of(view).model_copy(update={"last_fetch": None})
            self._known[viewer] = view.signature(), status, history_signature(view), folder_tree(view)
        return self._known[viewer], evidence.report.last_fetch
