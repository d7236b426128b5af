"""Which bundle content is to be stored, and which dropped. Bundles made with kubectl are resolved too."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, cast

from gitops.bundles.cloud_templates import item_refs
from gitops.bundles.compose import Remote, Remotes, compose, compose_cloud, compose_fleet, remotes_of
from gitops.bundles.content import Content
from gitops.bundles.files import FileTree, Reads
from gitops.bundles.variables import Consulted
from gitops.cluster.snapshot import ClusterSnapshot, Stored
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import Diagnostic
from gitops.model.live import bundles_of, source_of
from gitops.model.shared_cloud import SharedCloud
from gitops.repo.manifests import Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.rules import validation
from gitops.sync.facts import RepoFacts
from gitops.sync.fleet_variables import FleetVariables
from gitops.sync.holds import Holds
from gitops.sync.input_revisions import inputs_to_store


class Order(NamedTuple):
    """What a bundle that reads other repositories is to be composed from."""

    bundle: ComposedBundle
    tree: FileTree
    remotes: Remotes
    variables: Mapping[str, str]

    def compose(self) -> "Composed":
        tree, fleet = self.tree.holding(self.tree.snapshot), Consulted(self.variables)
        return Composed(self, tree.reads, compose(self.bundle, tree, self.remotes, fleet), fleet.asked)


class Composed(NamedTuple):
    order: Order
    reads: Reads
    """Of the config repo."""
    content: Content
    variables: Mapping[str, str | None]
    """Those that it asked the fleet for."""


class Contents:
    """The catalog items that the PlatformSettings and each SharedCloud name are stored like a bundle's content."""

    def __init__(
        self,
        repository: Repository,
        present: ClusterSnapshot,
        remotes: Remotes,
        facts: RepoFacts,
        holds: Holds,
        memo: Memo,
        composed: Mapping[str, Composed] | None = None,
    ) -> None:
        """With `composed`, a bundle that reads other repositories is taken from there, or listed in `orders`."""
        self._composed_aside = None if composed is None else memo.given("composed", composed)
        self._tree, self._facts, self._holds = repository.tree, facts, holds
        self._files = memo.given("files", repository.tree.snapshot.files)
        self._stems = memo.given("file stems", repository.tree.by_stem)
        self._remotes, self._stored = memo.given("remotes", remotes), memo.given("stored", present.stored)
        self._in_cluster = {} if present.namespaces is None else present.stored
        self._input_holds = memo.given("input holds", present.input_holds)
        self._is = memo.given(
            "modes",
            {
                "offline": present.namespaces is None,
                "at a commit": repository.is_known,
                "a new commit": present.released_revision not in (None, repository.tree.snapshot.revision),
            },
        )
        teams, clouds = facts.live["Team"], {*repository.keys_of(SharedCloud), *facts.live["SharedCloud"]}
        used = memo.derive(
            "used bundles", teams, lambda name: tuple(set(bundles_of(teams[name].obj))) or None
        )
        self._users = memo.invert("bundle users", used.whole())

        bundles = [*repository.keys_of(ComposedBundle), *facts.live["ComposedBundle"]]
        self._recipes = memo.derive("recipes", bundles, self._recipe)
        self._variables = FleetVariables(
            repository, facts, holds, memo, self._recipes, is_offline=present.namespaces is None
        )
        catalog = [names.fleet_bundle(facts.home), *(names.cloud_bundle(facts.home, name) for name in clouds)]
        self.resolved = memo.derive(
            "resolved", [*self._recipes, *catalog], self._resolve_and_share, is_heavy=True
        )
        """What each resolves to now. A bundle is left out while it waits for another repository."""
        self._needed = memo.derive("needed remotes", self._recipes, lambda key: self._remotes_of(key) or None)
        self.orders = memo.derive("orders", self._needed, self._order)
        self._writes = memo.derive("content writes", self.resolved, self._write)
        self._leftovers = memo.derive("content leftovers", self._stored, self._leftover)
        self._faults = memo.derive("content faults", self.resolved, self._platform_faults)

    @property
    def writes(self) -> Mapping[str, Stored]:
        withheld = {key for kind, key in self._holds.withheld if kind == "ComposedBundle"}
        return {key: each for key, each in self._writes.whole().items() if key not in withheld}

    @property
    def needed_remotes(self) -> set[Remote]:
        return {remote for remotes in self._needed.values() for remote in remotes}

    @property
    def with_remotes(self) -> set[str]:
        return set(self._needed)

    @property
    def faults(self) -> list[Diagnostic]:
        return [fault for _, faults in sorted(self._faults.items()) for fault in faults]

    @property
    def unused(self) -> list[str]:
        """The keys of the ConfigMaps that nothing needs any more."""
        return [key for key, stored in self._leftovers.items() if stored.content is None]

    @property
    def orphans(self) -> list[Stored]:
        """What left git while a Team uses it. The Team keeps these templates, and says that its bundle is missing."""
        return [stored for stored in self._leftovers.values() if stored.content]

    def stored(self, key: str) -> Stored | None:
        return self._stored.get(self._config_map(key))

    def before(self, key: str) -> Content | None:
        return found.content if (found := self.stored(key)) else None

    def after(self, key: str) -> Content | None:
        """What the cluster has once the writes are done."""
        found = self._writes.get(key)
        return (
            found.content
            if found and ("ComposedBundle", key) not in self._holds.withheld
            else self.before(key)
        )

    def follows_a_remote(self, key: str) -> bool:
        """Whether it can change with no commit. Offline it cannot: each repository is read once, or not at all."""
        return key in self._needed and not self._is["offline"]

    def remotes_of(self, key: str) -> list[Remote]:
        return self._needed.get(key, [])

    def is_composing(self, key: str) -> bool:
        content = self.resolved.get(key)
        return not content or any(fault.code is Code.PROGRESSING for fault in content.faults)

    def is_all_in_repo(self, key: str) -> bool:
        manifest = self._facts.manifests.get(("ComposedBundle", key))
        return manifest is not None and not remotes_of(cast(ComposedBundle, manifest.resource))

    def _recipe(self, key: str) -> ComposedBundle | Content | None:
        """The bundle if it is valid, and otherwise its faults as its content."""
        if manifest := self._facts.manifests.get(("ComposedBundle", key)):
            bundle, faults = manifest.resource, self._holds.blocked.get(manifest.identity)
        elif source_of((live := self._facts.live["ComposedBundle"][key]).obj):
            # It came from git, so it is unreadable there or waits for its deletion, and its content stands.
            return None
        else:
            bundle, faults = live.resource, [*live.faults, *validation.conflicts(live.resource, self._facts)]
        return Content(faults=faults) if faults else cast(ComposedBundle, bundle)

    def _remotes_of(self, key: str) -> list[Remote]:
        recipe = self._recipes.get(key)
        return remotes_of(recipe) if isinstance(recipe, ComposedBundle) else []

    def _resolve_and_share(self, key: str) -> Content | None:
        """Content that is stored already is held once. Either copy will do, so the memo is not told of this."""
        content = self._resolve(key)
        stored = self._in_cluster.get(self._config_map(key)) if self._in_cluster else None
        last = stored.content if stored else None
        return last if content and last and last.digest == content.digest else content

    def _config_map(self, key: str) -> str:
        return f"{self._facts.home}/{names.bundle_config(key)}"

    def _resolve(self, key: str) -> Content | None:
        if not (recipe := self._recipes.get(key)):
            return self._resolve_catalog(key) if self._is["at a commit"] else None
        if isinstance(recipe, Content):
            return recipe
        remotes = remotes_of(recipe)
        if not self._can_be_read(recipe):
            return None
        manifest = self._facts.manifests.get(("ComposedBundle", key))
        has_answers = all(remote in self._remotes for remote in remotes)
        if not remotes or self._is["offline"] or (has_answers and self._composed_aside is None):
            fleet = self._variables.of_bundle(key)
            return self._composed(partial(compose, recipe, remotes=self._remotes, fleet=fleet), manifest)
        last = self._composed_aside.get(key) if self._composed_aside is not None else None
        if last and self._is_current(last, recipe):
            return located(last.content, manifest) if manifest else last.content
        # What is stored stands. After a restart it is not known which of our files the bundle reads, so any new
        # commit may have changed it. A restart with no new commit writes nothing.
        may_differ = (
            not self._has_our_inputs(last, recipe)
            if last
            else len(remotes) < len(recipe.spec.inputs) and self._is["a new commit"]
        )
        live = self._facts.live["ComposedBundle"].get(key)
        if may_differ or (live and live.resource.spec != recipe.spec):
            message = "the bundle's other repositories are still being read"
            return Content(faults=[Diagnostic(Code.PROGRESSING, message, "spec.inputs")])
        return None

    def _order(self, key: str) -> Order | None:
        bundle, remotes = self._recipes[key], self._remotes_of(key)
        if not remotes or self._composed_aside is None or not isinstance(bundle, ComposedBundle):
            return None
        if not self._can_be_read(bundle) or not all(remote in self._remotes for remote in remotes):
            return None
        if (last := self._composed_aside.get(key)) and self._is_current(last, bundle):
            return None
        # It holds the whole tree.
        self._files.whole()
        answers = {remote: self._remotes[remote] for remote in remotes}
        return Order(bundle, self._tree, answers, self._variables.of_bundle(key))

    def _can_be_read(self, bundle: ComposedBundle) -> bool:
        return self._is["at a commit"] or (
            len(remotes_of(bundle)) == len(bundle.spec.inputs) and self._variables.are_known
        )

    def _is_current(self, last: Composed, bundle: ComposedBundle) -> bool:
        # A fault's hint can name any file.
        if last.content.faults and last.reads.paths and last.order.tree.by_stem != self._stems.whole():
            return False
        answers = last.order.remotes.items()
        return self._has_our_inputs(last, bundle) and all(
            self._remotes.get(key) == each for key, each in answers
        )

    def _has_our_inputs(self, last: Composed, bundle: ComposedBundle) -> bool:
        """Whether the bundle, and the files and variables of the config repo that it read, are as they were."""
        fleet = self._variables.of_bundle(bundle.key)
        return (
            last.order.bundle.spec == bundle.spec
            and all(fleet.get(name) == value for name, value in last.variables.items())
            and all(self._stems.get(stem) == path for stem, path in last.reads.paths.items())
            and all(self._files.get(path) == data for path, data in last.reads.files.items())
        )

    def _resolve_catalog(self, key: str) -> Content | None:
        facts = self._facts
        if key == names.fleet_bundle(facts.home):
            settings, manifest = facts.settings, facts.manifests.get(("PlatformSettings", names.SINGLETON))
            return (
                self._composed(partial(compose_fleet, settings, fleet=self._variables.shared()), manifest)
                if settings.pipeline_templates
                else None
            )
        identity = "SharedCloud", self._cloud_of(key)
        manifest = None if identity in self._holds.blocked else facts.manifests.get(identity)
        found = manifest or facts.live["SharedCloud"].get(identity[1])
        if found and not found.faults and any(item_refs(cloud := cast(SharedCloud, found.resource))):
            return self._composed(partial(compose_cloud, cloud, fleet=self._variables.shared()), manifest)
        return None

    def _cloud_of(self, key: str) -> str:
        return key.removeprefix(names.cloud_bundle(self._facts.home, ""))

    def _composed(self, compose_from: Callable[[FileTree], Content], manifest: Manifest | None) -> Content:
        """Reads from the memo's tables what the composer read from the files, so that the memo knows of it."""
        reads = self._tree.reads = Reads()
        content = compose_from(self._tree)
        for table, keys in ((self._stems, reads.paths), (self._files, reads.files)):
            for key in keys:
                table.get(key)
        # A fault's hint can depend on any file.
        if content.faults and reads.paths:
            self._files.whole()
        return located(content, manifest) if manifest else content

    def _write(self, key: str) -> Stored | None:
        content, stored = self.resolved[key], self.stored(key)
        manifest = self._facts.manifests.get(("ComposedBundle", key))
        source = manifest.origin.file if manifest else None
        if stored and not stored.content and content.faults:
            # Faults alone would read as a bundle with no templates.
            return None
        inputs = inputs_to_store(content, stored, self.remotes_of(key), self._remotes, self._input_holds)
        if stored and (last := stored.content):
            content = last.with_faults(content.faults) if content.faults else content
            # Compared as content, since another build of zlib may pack the same content differently.
            if self._holds.is_frozen(("ComposedBundle", key)):
                return None
            if stored.source == source and (last is content or last.digest == content.digest):
                return None if inputs == stored.inputs else stored._replace(inputs=inputs)
        return Stored(key, content, source, inputs=inputs)

    def _leftover(self, config_map: str) -> Stored | None:
        """With no content, it is to be deleted."""
        stored, facts = self._stored[config_map], self._facts
        key, is_certain = stored.key, self._is["at a commit"] and not facts.has_unreadable
        is_declared = (
            key in self._recipes
            or key in facts.live["ComposedBundle"]
            or facts.has_cloud(self._cloud_of(key))
        )
        if key == names.fleet_bundle(facts.home):
            is_declared = key in self.resolved or not self._is["at a commit"]
        if is_declared or not stored.is_ours or (stored.source and not is_certain):
            return None
        if key not in self._users:
            return Stored(key, None, None)
        orphan = Stored(key, stored.content, None, inputs=stored.inputs)
        return orphan if stored.source and stored.content else None

    def _platform_faults(self, key: str) -> list[Diagnostic] | None:
        """A tenant's own repository is not the platform team's to fix, so its faults stay with the tenant."""
        if not (faults := self.resolved[key].faults) or key == names.fleet_bundle(self._facts.home):
            return faults or None
        identity = ("ComposedBundle", key) if key in self._recipes else ("SharedCloud", self._cloud_of(key))
        is_in_git = identity in self._facts.manifests and identity not in self._holds.blocked
        return faults if is_in_git and not self._remotes_of(key) else None


def located(content: Content, manifest: Manifest) -> Content:
    """The content with its diagnostics about the ComposedBundle itself placed in that manifest."""
    if not (content.findings or content.faults):
        return content
    findings, faults = ([manifest.locate(d) for d in found] for found in (content.findings, content.faults))
    return content.with_faults(faults, findings)
