"""A pin names one commit. The command line cannot read git, so it asks the controller which commit a ref names."""

import re
from collections.abc import Mapping

from gitops.features.delivery.actions import action, edit
from gitops.model import names
from gitops.model.status import Pause
from gitops.objects import Json, annotations_of

_VERSION = re.compile(r"[0-9]+\.([0-9a-f]{12})")
_SHORTEST_ID = 7


class PinRequest(Pause):
    """With who asked, and when. It becomes the pin's signature."""

    id: str = ""
    ref: str = ""
    pin: str | None = None
    """The value of `spec.pin` that it is the signature of."""
    failure: str | None = None
    """Why the controller refused it."""


def request_of(repo: Json | None, annotation: str = names.PIN_REQUEST_ANNOTATION) -> PinRequest | None:
    return PinRequest.read(annotations_of(repo).get(annotation)) if repo else None


def git_name(ref: str) -> str:
    """Git does not know a version, but knows the start of the commit's id in it."""
    return version[1] if (version := _VERSION.fullmatch(ref)) else ref


def known_commit(ref: str, versions: Mapping[str, str]) -> str | None:
    """The one commit that the ref is the version or the id of. `versions` are by commit."""
    found = [
        commit
        for commit, version in versions.items()
        if ref == version or (len(ref) >= _SHORTEST_ID and commit.startswith(ref))
    ]
    return found[0] if len(found) == 1 else None


def pinning(repo: Json, request: PinRequest, commit: str | None = None, version: str = "") -> Json:
    """The patch. Without a commit the ref is pinned as it was typed, and the request stands."""
    pin = commit or git_name(request.ref)
    annotations = {
        names.PINNED_ANNOTATION: request.model_copy(update={"pin": pin}).model_dump_json(exclude_none=True),
        names.PIN_REQUEST_ANNOTATION: None if commit else request.model_dump_json(exclude_none=True),
    }
    text = "Pinned the cluster" + ("" if commit else f" to {request.ref}, before it could be looked up")
    return edit(repo, annotations, {"pin": pin}, action("pin", text, request, version))


def is_overruled(repo: Json) -> bool:
    """Whether `spec.pin` has been edited by hand since the pin was signed."""
    signature = request_of(repo, names.PINNED_ANNOTATION)
    return bool(signature and signature.pin and signature.pin != repo["spec"].get("pin"))


def is_pinned_as_typed(repo: Json) -> bool:
    request, signature = request_of(repo), request_of(repo, names.PINNED_ANNOTATION)
    return bool(request and signature and request.id == signature.id)
