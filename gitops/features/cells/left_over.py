"""Files that a cell still runs though their objects have gone. LeftOverFiles.groovy is the other end."""

from gitops.features.cells.jcasc import RUNTIME_KEY
from gitops.features.cells.objects import KEY_FILE
from gitops.jenkins.report import Report
from gitops.kube import apis as kube
from gitops.kube.client import Client
from gitops.model.cell import Cell
from gitops.objects import Json

# The question travels in an address.
_MOST_FILES = 16


async def removal_request(client: Client, cell: Cell, report: Report) -> Json | None:
    """The question that has the cell remove them. It rests on the sidecar's own query, and on no cache.

    A file is on the cell only after its object exists. So one that was reported before this looks, and that
    it does not find, has been deleted.
    """
    present = {
        name
        for api in (kube.CONFIG_MAP, kube.SECRET)
        for obj in await client.list_all(api, cell.metadata.namespace, cell.spec.config_label)
        for name in obj.get("data", {})
    }
    # Without the Cell's own ConfigMap and Secret, this is not what its sidecar sees.
    if not present >= {RUNTIME_KEY, KEY_FILE}:
        return None
    files = {name: report.files[name] for name in sorted(report.files.keys() - present)[:_MOST_FILES]}
    return {"leftOver": {"asOf": report.now, "files": files}} if files else None
