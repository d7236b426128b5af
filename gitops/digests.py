"""Telling whether an object is as its declarer wants it, without asking the API server."""

import hashlib
import json
from typing import NamedTuple

from gitops.objects import Json, annotations_of, labels_of


def applied_by(obj: Json, manager: str) -> bool:
    """Labels can be copied. The API server alone records who applied an object."""
    for entry in obj["metadata"].get("managedFields", ()):
        if entry.get("manager") == manager and entry.get("operation") == "Apply":
            return True
    return False


class Digests(NamedTuple):
    """Each object is written with a digest of what was wanted. That shows what a comparison cannot: that a
    label or an annotation is no longer wanted.
    """

    manager: str
    annotation: str
    unhashed: tuple[str, ...] = ()
    """Annotations that are written with a change, and do not count as one."""

    def stamped(self, desired: Json) -> Json:
        annotations = annotations_of(desired) | {self.annotation: self._digest(desired)}
        return desired | {"metadata": desired["metadata"] | {"annotations": annotations}}

    def was_written_from(self, live: Json, desired: Json) -> bool:
        return annotations_of(live).get(self.annotation) == self._digest(desired)

    def has_metadata(self, live: Json, desired: Json) -> bool:
        """Whether it was written from this, and nobody has changed its metadata since."""
        owners = desired["metadata"].get("ownerReferences", [])
        return (
            self.was_written_from(live, desired)
            and applied_by(live, self.manager)
            and labels_of(desired).items() <= labels_of(live).items()
            and self._hashed_annotations(desired).items() <= annotations_of(live).items()
            and all(owner in live["metadata"].get("ownerReferences", []) for owner in owners)
        )

    def _hashed_annotations(self, desired: Json) -> dict[str, str]:
        return {key: value for key, value in annotations_of(desired).items() if key not in self.unhashed}

    def _digest(self, desired: Json) -> str:
        metadata = {key: value for key, value in desired["metadata"].items() if key != "finalizers"}
        hashed = desired | {"metadata": metadata | {"annotations": self._hashed_annotations(desired)}}
        return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()[:32]
