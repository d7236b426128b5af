"""A cluster in memory that carries out the sync's plans. A preview of what it holds plays the reconcilers."""

from dataclasses import replace

from gitops.cluster.snapshot import ClusterSnapshot, Live
from gitops.model import names
from gitops.model.live import DIGESTS, approval_of, given_namespaces
from gitops.model.settings import SettingsSpec
from gitops.model.snapshot import Snapshot
from gitops.model.team import TeamStatus
from gitops.repo.memo import Memo
from gitops.repo.overlays import Patcher, with_overlay
from gitops.repo.repository import Reader, Repository, read_repository
from gitops.rules.kinds import KINDS
from gitops.sync.decide import decide, desired_object
from gitops.sync.facts import RepoFacts
from gitops.sync.preview import evaluate
from tests.support.repos import encoded

_OURS = [{"manager": names.FIELD_MANAGER, "operation": "Apply"}]


def snapshot_of(files):
    return Snapshot({path: encoded(text) for path, text in files.items() if text is not None})


def read_from(repository):
    """All that was read of a commit."""
    return replace(repository, tree=None), list(repository.manifests)


def gist(plan):
    """All that a plan says."""
    contents = plan.contents
    return {
        "blocked": dict(plan.holds.blocked),
        "writes": [(each.identity, each.body, each.patch_file) for each in plan.writes],
        "waiting": [each.identity for each in plan.waiting],
        "postponed": [each.identity for each in plan.postponed],
        "resolved": {key: content.digest for key, content in contents.resolved.items()},
        "stored": {key: (each.content.digest, each.source) for key, each in contents.writes.items()},
        "orders": sorted(contents.orders),
        "dropped": (sorted(contents.unused), sorted(each.key for each in contents.orphans)),
        "deletions": plan.deletions,
        "withheld": set(plan.holds.withheld),
        "problems": plan.problems,
    }


class Simulated:
    """Each decision is made twice, with the memo of all earlier ones and with none, and the two must be equal."""

    def __init__(self, *parts, overlay=None):
        self.overlay, self._patcher = overlay, Patcher()
        self.files, self.memo, self._reader = {}, Memo(), Reader()
        self.present = ClusterSnapshot(
            objects={kind: {} for kind in KINDS if kind != "ConfigRepo"}, namespaces={}
        )
        self.world, self._manifests = None, {}
        self.remotes, self._composed = {}, {}
        """What tenants' own repositories have answered."""
        self.push(*parts)

    def push(self, *parts):
        """Syncs until there is nothing left to write. `written` is then all that it took."""
        self.files = {path: text for part in (self.files, *parts) for path, text in part.items()}
        snapshot, self.written = snapshot_of(self.files), []
        for _ in range(10):
            repository = self._patcher.apply(self._reader.read(snapshot), self.overlay)
            afresh = with_overlay(read_repository(snapshot), self.overlay)
            assert read_from(repository) == read_from(afresh)
            self.plan = decide(repository, self.present, self.remotes, self.memo, self._composed)
            assert gist(self.plan) == gist(decide(afresh, self.present, self.remotes, None, self._composed))
            if orders := self.plan.contents.orders:
                self._composed = self._composed | {key: order.compose() for key, order in orders.items()}
            elif (needed := self.plan.contents.needed_remotes) and needed <= self.remotes.keys():
                assert gist(self.plan) == gist(decide(afresh, self.present, self.remotes))
            if not self._execute(self.plan) and self.world and not orders:
                return self
            self._reconcile()
        raise AssertionError(f"the sync does not end: {gist(self.plan)}")

    def approve(self):
        self.present = self.present._replace(approval=approval_of(self.present.held_deletions))
        return self.push()

    def restart(self):
        self.memo, self._reader = Memo(), Reader()

    def edit(self, kind, key, **metadata):
        """As with kubectl. Annotations are added to those that it has."""
        live = self.present.objects[kind][key]
        before = live.obj["metadata"]
        annotations = before["annotations"] | metadata.pop("annotations", {})
        metadata["annotations"] = {name: value for name, value in annotations.items() if value is not None}
        self._put(kind, key, live._replace(obj=live.obj | {"metadata": before | metadata}))

    @property
    def team_names(self):
        return sorted(self.present.objects["Team"])

    @property
    def held(self):
        return self.plan.deletions.held

    @property
    def problems(self):
        return [str(each.code) for each in self.plan.problems]

    def _put(self, kind, key, live):
        objects = {name: each for name, each in (self.present.objects[kind] | {key: live}).items() if each}
        self.present = self.present._replace(objects=self.present.objects | {kind: objects})

    def _execute(self, plan):
        before, contents = len(self.written), plan.contents
        stored = {key: each for key, each in self.present.stored.items() if key not in contents.unused}
        for each in (*contents.writes.values(), *contents.orphans):
            stored[f"{self.present.home}/{names.bundle_config(each.key)}"] = each
            self.written.append(f"content {each.key}")
        self.present = self.present._replace(stored=stored)
        if plan.repository.is_known:
            self.present = self.present._replace(held_deletions=plan.deletions.held, approval=None)
        for manifest in plan.writes:
            live, resource = self.present.objects[manifest.kind].get(manifest.resource.key), manifest.resource
            content = contents.after(getattr(resource, "bundle_key", None) or "")
            obj = DIGESTS.stamped(desired_object(manifest, live and live.obj, content, "r"))
            obj["metadata"]["managedFields"] = _OURS
            obj |= {"spec": resource.spec.to_json(), "status": live.obj["status"] if live else {}}
            self._put(*manifest.identity, Live(obj, resource))
            self._manifests[manifest.identity] = manifest
            self.written.append(" ".join(manifest.identity))
        for identity in plan.deletions.due:
            self._put(*identity, None)
            del self._manifests[identity]
            self.written.append(f"delete {' '.join(identity)}")
        return len(self.written) > before

    def _reconcile(self):
        settings = self.present.objects["PlatformSettings"].get(names.SINGLETON)
        self.present = self.present._replace(settings=settings.resource.spec if settings else _DEFAULTS)
        repository = Repository(self.plan.repository.tree, dict(sorted(self._manifests.items())))
        facts = RepoFacts(repository, self.present)
        facts.contents = {each.key: each.content for _, each in sorted(self.present.stored.items())}
        blocked = {
            identity: found for identity, each in self._manifests.items() if (found := facts.faults(each))
        }
        self.world = evaluate(repository, facts, blocked, self.world)
        for name, each in self.world.assessments.items():
            spec = each.team.spec
            status = TeamStatus(
                namespaces=spec.namespaces,
                placement=each.placement.seats,
                agent_namespace=spec.pipelines and spec.pipelines.agent_namespace,
                bundle=each.bundle,
            )
            self._set_status("Team", name, status)
        for name, status in facts.cloud_statuses.items():
            self._set_status("SharedCloud", name, status)
        teams = {name: live.obj for name, live in self.present.objects["Team"].items()}
        holders = {ns: name for name, obj in teams.items() for ns in obj["spec"]["namespaces"]}
        holders |= {
            ns: name
            for name, obj in teams.items()
            for ns in given_namespaces(obj)
            if ns in obj["spec"]["namespaces"]
        }
        namespaces = {name: {"metadata": {}} for name in holders} | self.present.namespaces
        self.present = self.present._replace(
            holders=holders, namespaces=namespaces, namespace_records=facts.namespace_records
        )

    def _set_status(self, kind, key, status):
        live = self.present.objects[kind][key]
        if live.obj["status"] != status.to_json():
            self._put(kind, key, live._replace(obj=live.obj | {"status": status.to_json()}))


_DEFAULTS = SettingsSpec()
