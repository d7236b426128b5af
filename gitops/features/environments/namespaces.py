"""The namespaces that are made for Environments. This is the only place where a namespace is deleted."""

import uuid

from gitops.cluster import stored_content
from gitops.cluster.children import Children, Progress, keeping_restricted
from gitops.cluster.context import Context
from gitops.features.environments import objects as environments
from gitops.features.teams.access_rules import protection_by_settings
from gitops.kube import apis
from gitops.kube.apply import Action
from gitops.kube.errors import ApiError
from gitops.kube.status import record_event
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.live import is_ours
from gitops.model.namespace_records import NamespaceRecord
from gitops.objects import Json, annotations_of, is_terminating, labels_of, title_of


class EnvironmentNamespaces:
    def __init__(self, context: Context) -> None:
        self._context, self._state, self._children = context, context.state, context.the(Children)
        fields = f"type={environments.REGISTRY_TYPE}"
        self.registries = context.informer(apis.SECRET, namespace=context.state.home, fields=fields)

    async def save(self, record: NamespaceRecord, former: str | None = None) -> None:
        if record == self._state.namespace_records.by_namespace.get(record.namespace):
            return
        name, labels = names.namespace_record(record.namespace), {names.RECORD_LABEL: record.team}
        desired = stored_content.packed(self._state.home, name, record, labels)

        def is_this_teams(live: Json) -> bool:
            return labels_of(live).get(names.RECORD_LABEL) == (former or record.team)

        if await self._context.ensure(self._state.stored_records, desired, is_this_teams) is Action.SKIPPED:
            raise ApiError(409, f"another Team has just taken the namespace {quote(record.namespace)}")

    async def converge(self, record: NamespaceRecord, progress: Progress) -> None:
        name, cache = record.namespace, self._state.namespaces
        live = cache.get(name) or await self._context.client.get(apis.NAMESPACE, name)
        if live and not record.uid and _is_as_made(live, record):
            await self.save(record := record.model_copy(update={"uid": live["metadata"]["uid"]}))
        if live and is_terminating(live):
            message = f"namespace {quote(name)} is still being deleted, and is made again once it is gone"
            progress.problems.append(Diagnostic(Code.NAMESPACE_TERMINATING, message))
        elif not (live and record.is_of(live)):
            await self._without_namespace(record, live, progress)
        elif record.members:
            await self._furnish(record, live, progress)
        else:
            await self._purge(record, live, progress)

    async def _without_namespace(
        self, record: NamespaceRecord, stranger: Json | None, progress: Progress
    ) -> None:
        """There is nothing left to keep, so only those that are running remain."""
        name, running = record.namespace, {key: each for key, each in record.members.items() if each.running}
        if stranger:
            await self._children.prune(title_of(stranger), lambda obj: "Role" not in obj["kind"], progress)
        if not running:
            await self._forget(record, progress)
        elif stranger:
            message = f"namespace {quote(name)} is not, or is no longer, the one that was made for it"
            progress.problems.append(Diagnostic(Code.OBJECT_NOT_OURS, message, hint="it is left as it is"))
        elif self._is_spoken_for(name):
            message = f"namespace {quote(name)} is gone, and has since become protected or a Team's"
            progress.problems.append(Diagnostic(Code.NAMESPACE_PROTECTED, message))
        else:
            record = NamespaceRecord(
                namespace=name, team=record.team, members=running, nonce=uuid.uuid4().hex
            )
            await self.save(record)
            desired = environments.environment_namespace(record)
            if (
                await self._context.ensure(self._state.namespaces, desired, lambda live: False)
                is Action.SKIPPED
            ):
                raise ApiError(409, f"somebody else has just made the namespace {quote(name)}")
            await self.converge(record, progress)

    async def _furnish(self, record: NamespaceRecord, live: Json, progress: Progress) -> None:
        desired = keeping_restricted(environments.environment_namespace(record), live)
        await self._context.ensure(self._state.namespaces, desired, record.is_of)
        team, is_gone = self._state.team(record.team), not self._state.has_team(record.team)
        sources = {
            secret["metadata"]["name"]: secret.get("data", {}).get(environments.REGISTRY_KEY)
            for secret in ([] if is_gone else self.registries.objects.values())
        }
        registries = [
            member.registry for member in record.members.values() if member.registry and not is_gone
        ]
        for source in sorted(
            {each.secret_ref.name for each in registries if each.secret_ref} - sources.keys()
        ):
            message = f"there is no Secret {self._state.home}/{source} of type {environments.REGISTRY_TYPE}"
            progress.problems.append(Diagnostic(Code.SECRET_MISSING, message, hint="ask the platform team"))

        quotas = environments.quota_objects(record)
        await self._children.apply(live, quotas, progress)
        # Nobody is let in before the quota stands.
        if progress.failure:
            return
        objects = environments.registry_objects(record, sources)
        objects += environments.access_objects(record, team) if team else []
        await self._children.apply(live, objects, progress)
        # A copy outlasts a gap in its source's rotation, and an invalid Team keeps what it has.
        wanted = {
            *map(title_of, quotas + objects),
            *(f"Secret {record.namespace}/{x.secret_name}" for x in registries),
        }
        if team or is_gone:
            await self._children.prune(title_of(live), lambda obj: title_of(obj) in wanted, progress)
        bound = sorted({each.secret_name for each in registries if each.default_service_account_binding})
        if bound or record.attached:
            await self.save(record.model_copy(update={"attached": sorted({*bound, *record.attached})}))
            await self._attach(record, bound)
            await self.save(record.model_copy(update={"attached": bound}))

    async def _attach(self, record: NamespaceRecord, secrets: list[str]) -> None:
        """The list is atomic, so it is patched at the version that was read, and others' entries stay."""
        client, key = self._context.client, f"{record.namespace}/default"
        account = await client.get(apis.SERVICE_ACCOUNT, key) or await client.create(
            apis.SERVICE_ACCOUNT, {"metadata": {"name": "default", "namespace": record.namespace}}
        )
        present = [each.get("name", "") for each in account.get("imagePullSecrets", [])]
        wanted = [
            name
            for name in dict.fromkeys(present + secrets)
            if name in secrets or name not in record.attached
        ]
        if wanted != present:
            version = {"resourceVersion": account["metadata"]["resourceVersion"]}
            patch = {"metadata": version, "imagePullSecrets": [{"name": name} for name in wanted]}
            await client.patch(apis.SERVICE_ACCOUNT, key, patch)

    async def _purge(self, record: NamespaceRecord, live: Json, progress: Progress) -> None:
        if self._is_spoken_for(record.namespace):
            message = "it is not deleted, since it has become protected or a Team lists it"
            await record_event(self._context.client, live, "PurgeRefused", message, warning=True)
            await self._children.prune(title_of(live), lambda obj: False, progress)
            await self._forget(record, progress)
        elif trouble := self._state.trouble:
            raise ApiError(0, f"no namespace is deleted while a watch is failing: {trouble}")
        else:
            await self._context.delete(self._state.namespaces, live)

    def _is_spoken_for(self, namespace: str) -> bool:
        return bool(protection_by_settings(namespace, self._state)) or self._state.is_listed(namespace)

    async def _forget(self, record: NamespaceRecord, progress: Progress) -> None:
        cache = self._state.stored_records
        if not progress.failure and (
            stored := cache.get(f"{self._state.home}/{names.namespace_record(record.namespace)}")
        ):
            await self._context.delete(cache, stored)


def _is_as_made(namespace: Json, record: NamespaceRecord) -> bool:
    return is_ours(namespace) and annotations_of(namespace).get(names.NONCE_ANNOTATION) == record.nonce
