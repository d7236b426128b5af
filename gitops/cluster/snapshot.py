"""What a decision knows of the cluster. It is a copy, so that it can be read off the event loop."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from gitops.bundles.compose import Remote
from gitops.bundles.content import Content
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.composed_bundle import InputStatus
from gitops.model.diagnostics import Diagnostic
from gitops.model.namespace_records import NamespaceRecords
from gitops.model.settings import SettingsSpec
from gitops.objects import Json


class Live(NamedTuple):
    """An object of one of our kinds, as the cluster has it."""

    obj: Json
    resource: Resource
    faults: Sequence[Diagnostic] = ()


class Stored(NamedTuple):
    """A bundle's content, as the cluster has it or is to have it."""

    key: str
    content: Content | None
    """None if what is stored cannot be read."""
    source: str | None
    """The file in git that declares the bundle."""
    is_ours: bool = True
    inputs: tuple[InputStatus, ...] = ()
    """The commits of other repositories that the content came from."""
    revision: str | None = None
    """The commit of the config repo that last changed the content. None for new content."""


class InputHold(NamedTuple):
    """Why an input does not follow its ref. The fields are those of `InputStatus`."""

    held_by: str | None = None
    waiting: str | None = None
    message: str | None = None


class ClusterSnapshot(NamedTuple):
    """With the defaults, nothing is known."""

    home: str = names.HOME_NAMESPACE
    config_host: str | None = None
    settings: SettingsSpec = SettingsSpec()
    """They hold unless the repo has valid ones."""
    objects: Mapping[str, Mapping[str, Live]] = {}
    """By kind and key. A kind that is not known is left out."""
    holders: Mapping[str, str] = {}
    """The Team that holds each namespace now."""
    namespaces: Mapping[str, Json] | None = None
    """None offline, where no manifest waits for its namespace and no bundle for its repository."""
    stored: Mapping[str, Stored] = {}
    """By the key of the ConfigMap."""
    namespace_records: NamespaceRecords = NamespaceRecords()
    held_deletions: Sequence[str] = ()
    """Those that the ConfigRepo's status shows."""
    approval: str | None = None
    released_revision: str | None = None
    input_holds: Mapping[Remote, InputHold] = {}
    today: date = date.min
    """In UTC. It tells which exemptions have expired."""
