"""Taking a Team's name off a namespace that has left it. The namespace itself always stays."""

from gitops.cluster.context import Context
from gitops.model import names
from gitops.model.live import is_ours, named_namespaces
from gitops.objects import Json, annotations_of, is_terminating, key_of, labels_of


class NamespaceLabels:
    def __init__(self, context: Context) -> None:
        self._context, self._state = context, context.state
        by_team = self._state.namespaces.index(_team_of)
        controller = context.controller("namespace", self._reconcile, workers=4)
        controller.watch(
            self._state.namespaces, lambda each: [key_of(each)] * len(_team_of(each)), when=_team_of
        )
        controller.watch(
            self._state.caches["Team"], lambda team: by_team[key_of(team)], when=named_namespaces
        )

    async def _reconcile(self, name: str) -> None:
        cache = self._state.namespaces
        if not (live := cache.get(name)) or not is_ours(live) or is_terminating(live):
            return
        for owner in _team_of(live):
            team = self._state.caches["Team"].get(owner)
            if not (team and any(name in named for named in named_namespaces(team))):
                metadata = {
                    "labels": {names.TEAM_LABEL: None},
                    "resourceVersion": live["metadata"]["resourceVersion"],
                }
                self._context.applier.let_go(live)
                await cache.write(name, self._context.client.patch(cache.api, name, {"metadata": metadata}))


def _team_of(namespace: Json) -> list[str]:
    """One that was made for Environments is not listed by its Team."""
    team = labels_of(namespace).get(names.TEAM_LABEL)
    return [team] if team and names.NONCE_ANNOTATION not in annotations_of(namespace) else []
