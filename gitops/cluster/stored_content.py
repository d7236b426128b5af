"""A bundle's content as a ConfigMap in the product's namespace."""

import base64
import zlib

from gitops.core.access_objects import generated
from gitops.core.content import Content
from gitops.kube.apis import Json
from gitops.model import names

_KEY = "content.json.gz"


def to_config_map(home: str, key: str, content: Content, annotations: dict[str, str]) -> Json:
    packed = {_KEY: base64.b64encode(content.pack()).decode()}
    config_map = generated(
        "ConfigMap", names.bundle_config(key), home, {names.BUNDLE_LABEL: "true"}, binaryData=packed
    )
    config_map["metadata"]["annotations"] = {names.BUNDLE_ANNOTATION: key, **annotations}
    return config_map


def from_config_map(config_map: Json) -> Content | None:
    """None if it has been damaged. The next sync writes it again."""
    try:
        return Content.unpack(base64.b64decode(config_map["binaryData"][_KEY]))
    except (KeyError, ValueError, OSError, EOFError, zlib.error):
        return None
