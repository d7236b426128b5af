"""Which agent pods may be deleted, and when. None of these times is configurable."""

import re
from datetime import timedelta

from gitops.objects import Json

CONTROLLER_LABEL = "kubernetes.jenkins.io/controller"
REFRESH_ANNOTATION = "kubernetes.jenkins.io/last-refresh"

CHECK_INTERVAL = timedelta(minutes=1)
# A live cell refreshes its pods once a minute, so this is three missed in a row.
IDLE_POD_LIMIT = timedelta(minutes=3)
# Jenkins collects its own pods at 40 minutes. Five more let a late resume still adopt one.
RUNNING_POD_LIMIT = timedelta(minutes=45)
TEARDOWN_LIMIT = timedelta(minutes=10)
DRAIN_LIMIT = timedelta(hours=1)

_MILLISECONDS = re.compile(r"[0-9]{1,18}")


def last_refresh(pod: Json) -> float | None:
    """Epoch seconds, or None for a pod that Jenkins is not known to have made. Those are never touched."""
    metadata = pod["metadata"]
    text = metadata.get("annotations", {}).get(REFRESH_ANNOTATION, "")
    made_by_jenkins = CONTROLLER_LABEL in metadata.get("labels", {}) and _MILLISECONDS.fullmatch(text)
    return int(text) / 1000 if made_by_jenkins else None


def stale_after(pod: Json) -> float | None:
    """The epoch seconds after which the pod is stale, unless it is refreshed again."""
    refreshed = last_refresh(pod)
    # A pod on an unreachable node may still be running a build.
    limit = RUNNING_POD_LIMIT if pod["status"].get("phase") in ("Running", "Unknown") else IDLE_POD_LIMIT
    return None if refreshed is None else refreshed + limit.total_seconds()


def controller_label(jenkins_url: str) -> str:
    """The value by which the kubernetes plugin marks the pods of the Jenkins at this address."""
    label = re.sub(r"[^A-Za-z0-9_-]", "_", f"{jenkins_url.removesuffix('/')}/"[-57:])
    return re.sub(r"^[^A-Za-z0-9]|[^A-Za-z0-9]$", "x", label)
