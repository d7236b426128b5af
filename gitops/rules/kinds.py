"""The kinds of all features, by name. Each is loaded when it is first asked for, since few repos have all."""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name

from gitops import features
from gitops.model.base import Resource
from gitops.rules.kind import Kind

_PARTS = features.kinds()


@cache
def definition(name: str) -> Kind:
    kind: Kind = resolve_name(_PARTS[name])
    return kind


class _Models(Mapping[str, type[Resource]]):
    def __getitem__(self, name: str) -> type[Resource]:
        return definition(name).model

    def __iter__(self) -> Iterator[str]:
        return iter(_PARTS)

    def __len__(self) -> int:
        return len(_PARTS)


KINDS = _Models()
