"""What the controller keeps in ConfigMaps of the product's namespace, such as a bundle's content."""

import base64
import zlib
from typing import TypeVar

from gitops.core.access_objects import generated
from gitops.core.content import Content, Packed
from gitops.kube.apis import Json
from gitops.model import names

P = TypeVar("P", bound=Packed)

_KEY = "content.json.gz"


def packed(home: str, name: str, value: Packed, labels: dict[str, str]) -> Json:
    return generated(
        "ConfigMap", name, home, labels, binaryData={_KEY: base64.b64encode(value.pack()).decode()}
    )


def unpack(kind: type[P], config_map: Json) -> P | None:
    """None if it has been damaged. It is then written again."""
    try:
        return kind.unpack(base64.b64decode(config_map["binaryData"][_KEY]))
    except (KeyError, ValueError, OSError, EOFError, zlib.error):
        return None


def to_config_map(home: str, key: str, content: Content, annotations: dict[str, str]) -> Json:
    config_map = packed(home, names.bundle_config(key), content, {names.BUNDLE_LABEL: "true"})
    config_map["metadata"]["annotations"] = {names.BUNDLE_ANNOTATION: key, **annotations}
    return config_map
