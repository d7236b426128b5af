"""The objects of a shared cloud: those in its namespace, and the files of the cells that borrow from it."""

import base64
from collections.abc import Mapping

from gitops.features.cells.jcasc import POD_COLLECTION_SECONDS, system_credentials
from gitops.features.cells.objects import cell_file
from gitops.features.cells.runtime_data import write_file
from gitops.features.clouds.offers import Clouds, in_scope
from gitops.features.teams.access import CLOUD_RULES, role_ref
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.generated import generated, namespace_object
from gitops.model.shared_cloud import Offer
from gitops.objects import Json
from gitops.yaml.writer import write_yaml

CLOUDS_KEY = "varroa-shared-clouds.yaml"
# It sorts after the one above, and so do its clouds.
DRAINING_KEY = "varroa-shared-draining.yaml"
CREDENTIALS_KEY = "varroa-shared-credentials.yaml"

_MOST_BYTES = 960 * 1024
_RULES_WHILE_DRAINING = [
    rule
    | {"verbs": [verb for verb in rule["verbs"] if verb != "create" or rule["resources"] == ["pods/exec"]]}
    for rule in CLOUD_RULES
]


def capacity_objects(name: str, offer: Offer) -> list[Json]:
    """A quota below what is in use stops no pod, so one of zero is what offline means."""
    labels, hard = {names.CLOUD_LABEL: name}, {"pods": str(offer.capacity if offer.online else 0)}
    return [
        namespace_object(offer.namespace, labels),
        generated("ResourceQuota", names.CLOUD_QUOTA, offer.namespace, labels, spec={"hard": hard}),
        generated("ServiceAccount", names.SHARED_AGENT, offer.namespace, labels),
    ]


def borrower_objects(name: str, offer: Offer, cell: str, *, may_lease: bool) -> list[Json]:
    """`cell` is its `namespace/name`."""
    labels, account = {names.CLOUD_LABEL: name}, names.borrower_account(cell)
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": offer.namespace}]
    return [
        generated("ServiceAccount", account, offer.namespace, labels),
        generated(
            "Role",
            account,
            offer.namespace,
            labels,
            rules=CLOUD_RULES if may_lease else _RULES_WHILE_DRAINING,
        ),
        generated(
            "RoleBinding",
            account,
            offer.namespace,
            labels,
            roleRef=role_ref("Role", account),
            subjects=subjects,
        ),
    ]


def clouds_file(cell: Cell, owner: str | None, clouds: Clouds) -> tuple[Json | None, list[Diagnostic]]:
    """None for a cell that has nothing to do with any. If they do not all fit, the farthest are left out."""
    scope, room, online, problems = in_scope(cell, owner, clouds), _MOST_BYTES, {}, []
    for name, offer in scope:
        if (
            offer.online
            and (size := len(write_yaml(_document([_cloud(name, offer, cell)])).encode())) <= room
        ):
            online[name], room = offer, room - size
        elif offer.online:
            message = (
                f"SharedCloud {quote(name)} is left out, since the cell's clouds do not fit in one ConfigMap"
            )
            problems.append(
                Diagnostic(Code.OUTPUT_TOO_LARGE, message, "spec.folder", "make their templates smaller")
            )
    # Jenkins does not know that other cells have filled a cloud, and would go on asking it.
    order = sorted(online, key=lambda name: clouds[name].full)
    data = {
        CLOUDS_KEY: write_file(CLOUDS_KEY, _document([_cloud(name, online[name], cell) for name in order]))
    }
    # Jenkins can neither run steps in an agent nor end it once its cloud is gone.
    draining: list[Json] = [
        _cloud(name, each.offer, cell) | {"templates": []}
        for name, each in sorted(clouds.items())
        if each.offer and cell.key in each.holders and name not in online
    ]
    if draining:
        data[DRAINING_KEY] = write_file(DRAINING_KEY, _document(draining))
    return cell_file(cell, names.clouds_config(cell.name), {}, data) if scope or draining else None, problems


def clouds_secret(cell: Cell, tokens: Mapping[str, str]) -> Json:
    """By cloud. The SYSTEM scope lets the cloud use its token, and no job."""
    credentials = [
        {"string": {"scope": "SYSTEM", "id": names.cloud_credential(name), "secret": token}}
        for name, token in sorted(tokens.items())
    ]
    text = write_file(CREDENTIALS_KEY, {"credentials": system_credentials(credentials)})
    data = {CREDENTIALS_KEY: base64.b64encode(text.encode()).decode()}
    return cell_file(cell, names.clouds_config(cell.name), {}, data, "Secret")


def _cloud(name: str, offer: Offer, cell: Cell) -> Json:
    # The first is the plugin's default, which any list replaces.
    marks = {
        "jenkins": "slave",
        names.CELL_LABEL: cell.name,
        names.CELL_NAMESPACE_LABEL: cell.metadata.namespace,
    }
    return {
        "name": name,
        "namespace": offer.namespace,
        "jenkinsUrl": cell.spec.jenkins_url,
        "containerCap": offer.capacity,
        "credentialsId": names.cloud_credential(name),
        "usageRestricted": bool(offer.teams),
        "webSocket": True,
        "garbageCollection": {"timeout": POD_COLLECTION_SECONDS},
        "podLabels": [{"key": key, "value": value} for key, value in marks.items()],
        "templates": _in_one_order(offer.templates),
    }


def _in_one_order(value: object) -> object:
    """An offer that has been through the API server has its keys sorted."""
    if isinstance(value, dict):
        return {key: _in_one_order(item) for key, item in sorted(value.items()) if item is not None}
    return [_in_one_order(item) for item in value] if isinstance(value, list) else value


def _document(clouds: list[Json]) -> Json:
    return {"jenkins": {"clouds": [{"kubernetes": cloud} for cloud in clouds]}}
