"""Git against the live cluster, field by field."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from gitops.bundles.content import Content
from gitops.features.teams.assessment import assess
from gitops.features.teams.objects import render_team
from gitops.kube import apis
from gitops.kube.apply import same_content
from gitops.model import names
from gitops.model.base import Model
from gitops.model.cell import Cell
from gitops.model.cell_index import Cells
from gitops.model.live import source_of
from gitops.model.settings import SettingsSpec
from gitops.model.team import Team
from gitops.objects import Json, annotations_of, key_of, labels_of, title_of
from gitops.repo.manifests import Identity
from gitops.rules.facts import Facts
from gitops.sync.decide import SyncPlan
from gitops.sync.field_walk import differing_fields
from gitops.yaml.reader import read_yaml
from gitops.yaml.scalars import KUBECTL

Generated = Callable[[str, str], Json | None]
"""Finds a live object by its kind and key."""


class Difference(Model):
    team: str | None = None
    object: str
    """As `Kind key`."""
    field: str | None = None
    """None when one side lacks the whole object."""
    live: Any = None
    git: Any = None


def differences(
    plan: SyncPlan, live: Facts, generated: Generated, team: str | None = None
) -> list[Difference]:
    """Of the manifests, and of what each Team generates. `live` says where the tenants are."""
    found = []
    identities = {*plan.repository.manifests, *_from_git(plan)}
    for identity in sorted(identities):
        owner = _owner(plan, identity)
        if team in (None, owner):
            found += _manifest(plan, identity, owner)
            found += _generated(plan, identity[1], live, generated) if identity[0] == "Team" else []
    return found


def team_differences(plan: SyncPlan, team: str, live: Facts, generated: Generated) -> list[Difference]:
    """Of the Team's own manifest and what it generates, without a look at any other."""
    identity, found = ("Team", team), plan.present.objects["Team"].get(team)
    if identity not in plan.repository.manifests and (
        plan.repository.unreadable or not (found and source_of(found.obj))
    ):
        return []
    return [*_manifest(plan, identity, team), *_generated(plan, team, live, generated)]


def _from_git(plan: SyncPlan) -> Iterator[Identity]:
    """While a file cannot be read, it is not known what has left git."""
    for kind, objects in () if plan.repository.unreadable else plan.present.objects.items():
        yield from ((kind, key) for key, each in objects.items() if source_of(each.obj))


def _owner(plan: SyncPlan, identity: Identity) -> str | None:
    kind, key = identity
    namespace = key.rpartition("/")[0]
    return key if kind == "Team" else plan.facts.holder(namespace) or plan.present.holders.get(namespace)


def _manifest(plan: SyncPlan, identity: Identity, owner: str | None) -> list[Difference]:
    manifest, live = (
        plan.repository.manifests.get(identity),
        plan.present.objects[identity[0]].get(identity[1]),
    )
    if not (manifest and live):
        return [_whole(owner, " ".join(identity), is_live=live is not None)]
    wanted, has = manifest.resource.metadata, live.resource.metadata
    git = {"labels": wanted.labels, "annotations": wanted.annotations}
    now = {
        "labels": _shared(has.labels, wanted.labels),
        "annotations": _shared(has.annotations, wanted.annotations),
    }
    sides = (
        {"metadata": now, "spec": live.resource.spec.to_json()},
        {"metadata": git, "spec": manifest.resource.spec.to_json()},
    )
    return _fields_of(owner, " ".join(identity), *sides)


def _generated(plan: SyncPlan, name: str, live: Facts, generated: Generated) -> Iterator[Difference]:
    """An invalid manifest generates nothing, and a new Team's objects go without saying."""
    manifest = plan.repository.manifests.get(("Team", name))
    if not manifest or manifest.identity in plan.holds.blocked or not live.has_team(name):
        return
    facts = cast(Facts, _AsInGit(live, plan))
    assessment = assess(cast(Team, manifest.resource), facts)
    seats = [seat for seat in live.status(name).placement if seat.key in facts.cells.by_key]
    assessment = assessment._replace(placement=assessment.placement._replace(seats=seats))
    for obj in render_team(assessment, facts).objects:
        if not (found := generated(obj["kind"], key_of(obj))):
            yield _whole(name, title_of(obj), is_live=False)
        elif obj["kind"] != "Namespace":
            yield from _fields_of(name, title_of(obj), _body(found, obj, found), _body(obj, obj, found))


class _AsInGit:
    """The cluster's facts, but for the settings, the policies, the Cells and the bundles' content."""

    def __init__(self, live: Facts, plan: SyncPlan) -> None:
        self._live, self._plan = live, plan
        self.settings: SettingsSpec = plan.facts.settings
        self.policies = plan.facts.policies
        valid = (
            cell for cell, each in plan.repository.of_kind(Cell) if each.identity not in plan.holds.blocked
        )
        self.cells = Cells((live.cells.by_key | {cell.key: cell for cell in valid}).values())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._live, name)

    def has_bundle(self, key: str) -> bool:
        return self._plan.facts.has_bundle(key) or self._live.has_bundle(key)

    def content(self, key: str) -> Content | None:
        wanted = self._plan.contents.resolved.get(key)
        return wanted if wanted and not wanted.faults else self._live.content(key)


def _body(obj: Json, wanted: Json, found: Json) -> Json:
    """Of `found` or of `wanted`. A quantity that the server has only rewritten is no difference."""
    body = {key: obj[key] for key in ("subjects", "roleRef", "rules") if obj.get(key)}
    body["metadata"] = {
        "labels": _shared(labels_of(obj), labels_of(wanted)),
        "annotations": _shared(annotations_of(obj), annotations_of(wanted)),
    }
    if not same_content(apis.BY_KIND[obj["kind"]], found, wanted):
        body |= {key: obj[key] for key in ("spec", "imagePullSecrets") if obj.get(key)}
    return body | {"data": {key: _parsed(text) for key, text in obj.get("data", {}).items()}}


def _parsed(text: str) -> object:
    """A file for a cell as its values, less its digest, which differs whenever anything else does."""
    documents = read_yaml("", text.encode(), KUBECTL).documents
    value: Any = documents[0].value if len(documents) == 1 else text
    try:
        given = value["jobs"][0]["providedEnv"]
        return {key: each for key, each in value.items() if key != "jobs"} | {
            key: json.loads(each) if each.startswith("{") else each
            for key, each in given.items()
            if not key.startswith("varroa.digest.")
        }
    except (LookupError, TypeError, AttributeError, ValueError):
        return value


def _shared(live: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str]:
    """Other people's labels and annotations are no difference."""
    return {key: value for key, value in live.items() if key in wanted and key != names.REVISION_ANNOTATION}


def _whole(team: str | None, title: str, *, is_live: bool) -> Difference:
    return Difference(team=team, object=title, live=is_live or None, git=not is_live or None)


def _fields_of(team: str | None, title: str, live: Json, git: Json) -> list[Difference]:
    return [
        Difference(team=team, object=title, field=field, live=now, git=wanted)
        for field, now, wanted in differing_fields("", live, git)
    ]
