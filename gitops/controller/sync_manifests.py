"""Applying the repo's manifests."""

import asyncio
from collections.abc import Callable, Iterator

from gitops.cluster.context import Context
from gitops.controller.sync_pass import SyncPass, for_each
from gitops.core.access_objects import namespace_object
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, quote
from gitops.core.live import bundles_of, pause_of, source_of
from gitops.core.manifests import Manifest
from gitops.core.placement import place
from gitops.kube.apis import Json, is_terminating
from gitops.kube.apply import Action
from gitops.kube.errors import ApiError
from gitops.kube.status import record_event
from gitops.model import names
from gitops.model.environment import Environment
from gitops.model.kinds import KINDS
from gitops.model.team import Team

_NOT_COPIED = (f"{names.GROUP}/", "kubectl.kubernetes.io/last-applied-configuration")


class ManifestApplier:
    def __init__(self, context: Context, sync: SyncPass) -> None:
        self._context, self._state, self._sync = context, context.state, sync
        self._creating = asyncio.Lock()
        self._done: set[tuple[str, str]] = set()

    async def apply(self, kind: str, only: Callable[[Manifest], bool] = lambda manifest: True) -> None:
        of_kind = (each for (its_kind, _), each in self._sync.manifests.items() if its_kind == kind)
        wanted = [
            each
            for each in of_kind
            if each.identity not in self._done and only(each) and not self._is_held(each)
        ]
        # Claims are released before any is added, so that a namespace can change hands in one commit.
        releasing = [manifest for manifest in wanted if self._releases(manifest)]
        await for_each(releasing, self._apply_one)
        await for_each((manifest for manifest in wanted if self._has_a_place(manifest)), self._apply_one)

    @property
    def has_stragglers(self) -> bool:
        """Whether a manifest that was passed over has since been given its namespace."""
        return any(each.resource.namespaced and self._has_a_place(each) for each in self._passed_over())

    def _passed_over(self) -> Iterator[Manifest]:
        manifests = self._sync.manifests
        return (
            manifests[key]
            for key in sorted(manifests.keys() - self._done)
            if not self._is_held(manifests[key])
        )

    async def apply_teams(self) -> None:
        """New tenants are seated first, by name, so that they land as `render` and `plan` said and not by a race."""
        state, existing = self._state, self._state.caches["Team"].objects
        teams = self._sync.repository.of_kind(Team)
        new = [team for team, manifest in teams if team.name not in existing and not self._is_held(manifest)]
        for team in new:
            state.reserve(team.name, place(team, state).seats)
        try:
            await self.apply("Team")
        finally:
            for team in new:
                if team.name not in existing:
                    state.release(team.name)

    def without_namespace(self) -> list[Diagnostic]:
        """The manifests that still wait for their namespace."""
        return [
            manifest.locate(
                Diagnostic(
                    Code.NAMESPACE_MISSING,
                    f"{manifest.kind} {quote(manifest.resource.name)} waits for its namespace {quote(namespace)}",
                    "metadata.namespace",
                    "create it, or list it in a Team that has provisionNamespaces: true",
                )
            )
            for manifest in self._passed_over()
            if (namespace := manifest.resource.metadata.namespace) and manifest.resource.namespaced
        ]

    def withheld(self) -> Iterator[Diagnostic]:
        """The paused Teams that are not as git has them."""
        for name, live in self._state.caches["Team"].objects.items():
            if pause_of(live) and (source := source_of(live)):
                manifest = self._sync.repository.manifests.get(("Team", name))
                same = manifest and self._has_spec(manifest)
                if (
                    not same
                    or self._environments_differ(name)
                    or self._sync.withheld_bundles.intersection(bundles_of(live))
                ):
                    message, hint = (
                        f"Team {quote(name)} is paused, and differs from git",
                        f"run varroa-gitops resume {name}",
                    )
                    yield Diagnostic(Code.TEAM_PAUSED, message, hint=hint, file=source, team=name)

    def _environments_differ(self, team: str) -> bool:
        in_git = {each.key: manifest for each, manifest in self._sync.repository.of_kind(Environment)}
        from_git = (key for key, live in self._state.caches["Environment"].objects.items() if source_of(live))
        own = (
            key
            for key in {*in_git, *from_git}
            if self._sync.paused_namespaces.get(key.partition("/")[0]) == team
        )
        return any(key not in in_git or not self._has_spec(in_git[key]) for key in own)

    def _has_spec(self, manifest: Manifest) -> bool:
        """The server fills in defaults, so the two are compared as models."""
        found = self._state.readers[manifest.kind].get(manifest.resource.key)
        return found is not None and found[0].spec == manifest.resource.spec

    def _is_held(self, manifest: Manifest) -> bool:
        kind, key = manifest.identity
        live = self._state.caches[kind].get(key)
        frozen = kind == "ComposedBundle" and key in self._sync.frozen_bundles
        frozen |= (
            kind == "Environment" and manifest.resource.metadata.namespace in self._sync.paused_namespaces
        )
        return (
            manifest.identity in self._sync.blocked
            or frozen
            or bool(kind == "Team" and live and pause_of(live))
        )

    def _releases(self, manifest: Manifest) -> bool:
        team = manifest.resource
        return isinstance(team, Team) and not set(self._state.status(team.name).namespaces) <= set(
            team.spec.namespaces
        )

    def _has_a_place(self, manifest: Manifest) -> bool:
        namespace = manifest.resource.metadata.namespace
        return (
            not manifest.resource.namespaced
            or self._state.has_namespace(namespace)
            or self._may_create(manifest)
        )

    def _may_create(self, manifest: Manifest) -> bool:
        """Jenkins needs its base file when it first starts, so a shared cell's namespace may have to come first."""
        if manifest.kind != "Cell":
            return False
        namespace = manifest.resource.metadata.namespace
        return (
            namespace in self._sync.facts.settings.deployable_namespaces
            and not self._state.namespaces.get(namespace)
        )

    async def _apply_one(self, manifest: Manifest) -> None:
        kind, key = manifest.identity
        if manifest.identity in self._sync.blocked or manifest.identity in self._done:
            return
        self._done.add(manifest.identity)
        cache, resource = self._state.caches[kind], manifest.resource
        live = cache.get(key)

        try:
            if self._may_create(manifest):
                async with self._creating:
                    await self._context.ensure(
                        self._state.namespaces, namespace_object(resource.metadata.namespace, {})
                    )
            # Git wins over kubectl: an object of the same name is adopted.
            action = await self._context.ensure(
                cache, self._desired(manifest), lambda live: True, lambda *compared: self._has_spec(manifest)
            )
        except ApiError as error:
            self._sync.failure = error
            if error.status != 409 or (live and is_terminating(live)):
                failure = Diagnostic(Code.APPLY_FAILED, f"{kind} {quote(key)}: {error}")
                self._sync.blocked[manifest.identity] = [manifest.locate(failure)]
            return
        if live and action is Action.REPAIRED:
            await self._context.record_repair(
                live,
                "DriftRepaired",
                f"undid an edit; change {manifest.origin.file} instead",
            )
        elif live and not source_of(live):
            await record_event(
                self._context.client, live, "Adopted", f"now comes from {manifest.origin.file}"
            )

    def _desired(self, manifest: Manifest) -> Json:
        resource = manifest.resource
        annotations = {
            key: value
            for key, value in resource.metadata.annotations.items()
            if not key.startswith(_NOT_COPIED)
        }
        annotations |= {
            names.SOURCE_ANNOTATION: manifest.origin.file,
            names.REVISION_ANNOTATION: self._sync.revision,
        }
        # With this, a change to the bundle moves the Team's revision too.
        if (
            isinstance(resource, Team)
            and resource.bundle_key
            and (content := self._state.content(resource.bundle_key))
        ):
            annotations[names.BUNDLE_DIGEST_ANNOTATION] = content.digest
        metadata: Json = {"name": resource.name, "annotations": annotations}
        metadata["labels"] = resource.metadata.labels | {names.MANAGED_BY_LABEL: names.PRODUCT}
        # Written with a new tenant, it saves the reconciler a write. Only the reconciler takes it off.
        if isinstance(resource, Team):
            live = self._state.caches["Team"].get(resource.name)
            if (
                names.TEARDOWN_FINALIZER in live["metadata"].get("finalizers", [])
                if live
                else resource.spec.pipelines
            ):
                metadata["finalizers"] = [names.TEARDOWN_FINALIZER]
        if KINDS[manifest.kind].namespaced:
            metadata["namespace"] = resource.metadata.namespace
        return {
            "apiVersion": names.API_VERSION,
            "kind": manifest.kind,
            "metadata": metadata,
            "spec": manifest.body.get("spec", {}),
        }
