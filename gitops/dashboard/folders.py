"""The folder tree, with its shared clouds and cells, as one viewer may see it."""

from gitops.bundles.jobs import folders_of
from gitops.cluster.readiness import readiness_of
from gitops.dashboard.shapes import BorrowerRow, CloudRow, FolderRow
from gitops.dashboard.views import View
from gitops.features.clouds.offers import in_scope
from gitops.model.shared_cloud import SharedCloudStatus


def folder_tree(view: View) -> list[FolderRow]:
    """Each folder comes just before those in it. A member sees their own cells, and the clouds that they may use."""
    state, viewer = view.state, view.viewer
    statuses = {
        name: status
        for name, status in state.clouds.statuses.items()
        if viewer.sees_all
        or (status.offer and (not status.offer.teams or viewer.teams & set(status.offer.teams)))
    }
    cells = [found[0] for row in view.cells() if (found := state.all_cells.get(row.key))]
    scopes = {cell.key: in_scope(cell, state.holder(cell.metadata.namespace), statuses) for cell in cells}
    reached = {name for scope in scopes.values() for name, _ in scope}
    folders: dict[str, FolderRow] = {}

    def folder(path: str) -> FolderRow:
        for each in ("", *folders_of(path), path):
            folders.setdefault(each, FolderRow(path=each, clouds=[], cells=[]))
        return folders[path]

    for name, status in sorted(statuses.items()):
        if viewer.sees_all or name in reached:
            declared = state.caches["SharedCloud"].objects[name]["spec"].get("folder", "")
            folder(status.offer.folder if status.offer else declared).clouds.append(
                _cloud(view, name, status)
            )
    for cell in sorted(cells, key=lambda cell: cell.key):
        held = (
            sum(status.holders.get(cell.key, 0) for status in statuses.values()) if viewer.sees_all else None
        )
        order = [name for name, offer in scopes[cell.key] if offer.online]
        folder(cell.spec.folder).cells.append(BorrowerRow(key=cell.key, clouds=order, leases=held))
    return [folders[path] for path in sorted(folders, key=lambda path: path.split("/"))]


def _cloud(view: View, name: str, status: SharedCloudStatus) -> CloudRow:
    offer, ready = status.offer, readiness_of(view.state.caches["SharedCloud"].objects[name])[0]
    row = CloudRow(
        name=name,
        online=bool(offer and offer.online),
        ready=ready,
        capacity=offer.capacity if offer else 0,
        labels=sorted(
            {label for each in (offer.templates if offer else []) for label in each["label"].split()}
        ),
    )
    if not view.viewer.sees_all:
        return row
    details = {"leases": status.leases, "flagged": status.flagged, "override": status.override}
    findings = [view.finding(each, "error") for each in status.problems]
    findings += [view.finding(each, "warning") for each in status.warnings]
    return row.model_copy(update=details | {"diagnostics": findings, "teams": offer.teams if offer else []})
