"""The kinds of all features, by name."""

from pkgutil import resolve_name

from gitops import features
from gitops.rules.kind import Kind

DEFINITIONS: dict[str, Kind] = {kind.model.__name__: kind for kind in map(resolve_name, features.kinds())}
KINDS = {name: kind.model for name, kind in DEFINITIONS.items()}
