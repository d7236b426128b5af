"""The record of a namespace that was made for Environments: whose it is, and who is in it.

It is stored in the product's namespace before the namespace is made, and outlasts the Environments.
"""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import Field

from gitops.model import names
from gitops.model.base import Model
from gitops.model.environment import Project
from gitops.model.environment_template import KEEP, RegistryAccess
from gitops.model.packed import Packed
from gitops.objects import Json


class Member(Model):
    """One Environment's share, with all that its template gave it, so that it needs the template no more."""

    name: str
    template: str | None
    """None for the built-in one."""
    role: str
    on_stop: str
    static: bool = False
    running: bool = True
    url: str | None = None
    project: Project | None = None
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})
    registry: RegistryAccess | None = None
    quota: dict[str, str] = Field(default={})

    @property
    def template_name(self) -> str:
        return self.template or names.SINGLETON

    @property
    def keeps(self) -> bool:
        return self.static or self.on_stop == KEEP


class NamespaceRecord(Packed):
    namespace: str
    team: str
    members: dict[str, Member] = Field(default={})
    """By the Environment's `namespace/name`, oldest first. With none left, the namespace is to go."""
    uid: str | None = None
    """Of the namespace that we made. No other of this name is ever changed or deleted."""
    nonce: str = ""
    """The namespace is made with it, so that it is known for ours after a crash before its uid is stored."""
    attached: list[str] = Field(default=[])
    """The pull secrets that we have given the default account."""

    def is_of(self, namespace: Json) -> bool:
        """Taking the label off is how a person takes a namespace away from us."""
        metadata = namespace["metadata"]
        return metadata["uid"] == self.uid and names.ENVIRONMENT_LABEL in metadata.get("labels", {})

    def having(self, key: str, member: Member | None) -> "NamespaceRecord":
        members = self.members | {key: member}
        return self.model_copy(update={"members": {key: each for key, each in members.items() if each}})


class NamespaceRecords:
    def __init__(self, records: Iterable[NamespaceRecord] = ()) -> None:
        self.by_namespace: dict[str, NamespaceRecord] = {}
        self._by_member: dict[str, str] = {}
        self._by_team: dict[str, tuple[str, ...]] = {}
        for record in records:
            self.put(record)

    def copy(self, wrap: Callable[[str, Any], Any] = lambda name, table: table) -> "NamespaceRecords":
        """`wrap` is given each of its tables, with a name, and returns what the copy reads from."""
        other = NamespaceRecords()
        vars(other).update(
            {name: wrap(f"namespace_records {name}", dict(table)) for name, table in vars(self).items()}
        )
        return other

    def put(self, record: NamespaceRecord) -> None:
        self.drop(record.namespace)
        self.by_namespace[record.namespace] = record
        self._by_team[record.team] = tuple(sorted([*self._by_team.get(record.team, ()), record.namespace]))
        self._by_member |= dict.fromkeys(record.members, record.namespace)

    def drop(self, namespace: str) -> None:
        if record := self.by_namespace.pop(namespace, None):
            self._by_team[record.team] = tuple(
                each for each in self._by_team[record.team] if each != namespace
            )
            for key in record.members:
                if self._by_member.get(key) == namespace:
                    del self._by_member[key]

    def of_member(self, key: str) -> NamespaceRecord | None:
        return self.by_namespace.get(self._by_member.get(key, ""))

    def of_team(self, team: str) -> list[NamespaceRecord]:
        return [self.by_namespace[namespace] for namespace in self._by_team.get(team, ())]
