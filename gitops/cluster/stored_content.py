"""What the controller keeps in ConfigMaps of the product's namespace, such as a bundle's content."""

import base64
import hashlib
import zlib
from typing import TypeVar
from weakref import WeakValueDictionary

from gitops.bundles.content import Content
from gitops.cluster.compaction import compacted_content
from gitops.cluster.snapshot import Stored
from gitops.model import limits, names
from gitops.model.base import Model
from gitops.model.composed_bundle import InputStatus
from gitops.model.generated import generated
from gitops.model.live import is_ours
from gitops.model.packed import Packed
from gitops.objects import Json, annotations_of

P = TypeVar("P", bound=Packed)

_KEY = "content.json.gz"
# What this process has packed and still holds, by the digest of its bytes. When the watch brings one of these
# back, it is neither parsed nor held a second time.
_written: WeakValueDictionary[bytes, Packed] = WeakValueDictionary()


class _Inputs(Model):
    inputs: tuple[InputStatus, ...] = ()


def packed(home: str, name: str, value: Packed, labels: dict[str, str]) -> Json:
    data = value.pack()
    _written[hashlib.sha256(data).digest()] = value
    return generated("ConfigMap", name, home, labels, binaryData={_KEY: base64.b64encode(data).decode()})


def fits(config_map: Json) -> bool:
    """Whether the API server will take what `packed` has made. It counts the bytes, and not their base64."""
    return len(config_map["binaryData"][_KEY]) * 3 // 4 <= limits.OBJECT_BYTES


def unpack(kind: type[P], config_map: Json) -> P | None:
    """None if it has been damaged. It is then written again."""
    try:
        data = base64.b64decode(config_map["binaryData"][_KEY])
        known = _written.get(hashlib.sha256(data).digest())
        return known if isinstance(known, kind) else kind.unpack(data)
    except (KeyError, ValueError, OSError, EOFError, zlib.error):
        return None


def to_config_map(home: str, stored: Stored, revision: str) -> Json:
    config_map = packed(
        home, names.bundle_config(stored.key), stored.content or Content(), {names.BUNDLE_LABEL: "true"}
    )
    marks = {
        names.BUNDLE_ANNOTATION: stored.key,
        names.SOURCE_ANNOTATION: stored.source,
        names.REVISION_ANNOTATION: stored.revision or revision,
        # Apart from the content, whose digest would otherwise move with every push that changes nothing.
        names.INPUTS_ANNOTATION: stored.inputs
        and _Inputs(inputs=stored.inputs).model_dump_json(exclude_none=True),
    }
    config_map["metadata"]["annotations"] = {name: mark for name, mark in marks.items() if mark}
    return config_map


def from_config_map(config_map: Json) -> Stored:
    marks = annotations_of(config_map)
    key, source = marks.get(names.BUNDLE_ANNOTATION, ""), marks.get(names.SOURCE_ANNOTATION)
    inputs, revision = _inputs(marks.get(names.INPUTS_ANNOTATION)), marks.get(names.REVISION_ANNOTATION)
    content = unpack(Content, config_map)
    return Stored(key, content and compacted_content(content), source, is_ours(config_map), inputs, revision)


def _inputs(annotation: str | None) -> tuple[InputStatus, ...]:
    """One that has been damaged is written again."""
    try:
        return _Inputs.read_back(annotation).inputs if annotation else ()
    except ValueError:
        return ()
