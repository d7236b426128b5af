"""What one object's own status says of it."""

from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.live import source_of
from gitops.objects import Json, annotations_of, is_terminating


def readiness_of(obj: Json) -> tuple[bool, str, str]:
    """Whether it is Ready, with the reason and the message. A status that is behind does not count."""
    status, ready = obj.get("status", {}), condition_of(obj, "Ready")
    if is_terminating(obj):
        return (
            False,
            "Deleting",
            "its agent pods are being deleted" if obj["kind"] == "Team" else "it is being deleted",
        )
    revision = annotations_of(obj).get(names.REVISION_ANNOTATION) if source_of(obj) else None
    outdated = (
        obj["kind"] == "Team" and revision not in (None, status.get("revision")) and not status.get("paused")
    )
    if status.get("observedGeneration") != obj["metadata"]["generation"] or (
        outdated and ready.get("status") == "True"
    ):
        return False, "Progressing", "the controller has not acted on the latest change yet"
    return ready.get("status") == "True", ready.get("reason", ""), ready.get("message", "")


def loaded_of(obj: Json) -> Json:
    """The `Loaded` condition of a Cell or a tenant. It is empty for a Team that has no pipelines."""
    loaded = condition_of(obj, "Loaded")
    if obj["kind"] == "Team" and obj["spec"].get("pipelines") is None and not loaded:
        return {}
    if loaded.get("observedGeneration") != obj["metadata"]["generation"]:
        message = "the controller has not acted on the latest change yet"
        return {"type": "Loaded", "status": "Unknown", "reason": "Progressing", "message": message}
    return loaded


def jenkins_of(obj: Json) -> tuple[str, str]:
    """One word for what Jenkins does with a Cell or a tenant, and why. Both are empty for any other Team."""
    if (reachable := condition_of(obj, "Reachable")).get("status") == "False":
        return "unreachable", reachable["message"]
    loaded = loaded_of(obj)
    words = {"True": "loaded", "False": "failed", "Unknown": "unknown"}
    return (words.get(loaded["status"], "unknown"), loaded["message"]) if loaded else ("", "")
