"""What an object of one of our kinds says of itself, as the cluster has it."""

import hashlib
from collections.abc import Sequence

from gitops.digests import Digests, applied_by
from gitops.model import names
from gitops.model.status import Pause
from gitops.objects import Json, annotations_of

DIGESTS = Digests(names.FIELD_MANAGER, names.DIGEST_ANNOTATION, unhashed=(names.REVISION_ANNOTATION,))


def is_ours(obj: Json) -> bool:
    return applied_by(obj, names.FIELD_MANAGER)


def source_of(obj: Json) -> str | None:
    """The file in git that the object came from. A copy made with kubectl has none, whatever it says."""
    return annotations_of(obj).get(names.SOURCE_ANNOTATION) if is_ours(obj) else None


def pause_of(obj: Json) -> Pause | None:
    return Pause.read(annotations_of(obj).get(names.PAUSED_ANNOTATION))


def override_of(cloud: Json) -> Pause | None:
    return Pause.read(annotations_of(cloud).get(names.OFFLINE_ANNOTATION))


def is_online(cloud: Json) -> bool:
    return cloud["spec"].get("online") is True and override_of(cloud) is None


def offered_namespace(cloud: Json) -> str | None:
    namespace: str | None = cloud.get("status", {}).get("offer", {}).get("namespace")
    return namespace


def pipelines_of(team: Json) -> Json:
    return team["spec"].get("pipelines") or {}


def given_namespaces(team: Json) -> list[str]:
    return list(team.get("status", {}).get("namespaces", []))


def named_namespaces(team: Json) -> tuple[list[str], list[str]]:
    """Those that the Team lists, and those that it has been given."""
    return team["spec"].get("namespaces", []), given_namespaces(team)


def bundles_of(team: Json) -> list[str]:
    """The bundle that the Team names, and the one that it last had templates from."""
    pipelines, last = pipelines_of(team), team.get("status", {}).get("bundle")
    ref = pipelines.get("composedBundleRef")
    named = ref and f"{ref.get('namespace') or pipelines.get('agentNamespace', '')}/{ref.get('name', '')}"
    return list(filter(None, [named, last]))


def seats_of(team: Json, *, draining: bool = True) -> list[str]:
    seats = team.get("status", {}).get("placement", [])
    return [f"{seat['namespace']}/{seat['cell']}" for seat in seats if draining or seat["role"] != "draining"]


def lasting_seats(team: Json) -> list[str]:
    return seats_of(team, draining=False)


def approval_of(titles: Sequence[str]) -> str:
    """The token that approves exactly this set."""
    return hashlib.sha256("\n".join(sorted(titles)).encode()).hexdigest()[:32]
