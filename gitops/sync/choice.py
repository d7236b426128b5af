"""Which commit the cluster is kept at: the newest, unless checks or a manual trigger hold it back."""

from dataclasses import dataclass, field

from gitops.cluster import apis
from gitops.cluster.context import Context
from gitops.features.delivery.connection import open_forge
from gitops.features.delivery.releases import Release
from gitops.forge.base import State
from gitops.forge.http import ForgeError
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.config_repo import ConfigRepoSpec
from gitops.model.constraints import GIT_REF
from gitops.model.diagnostics import Diagnostic, some
from gitops.model.snapshot import Snapshot
from gitops.objects import Json, annotations_of
from gitops.sync.journal import ReleaseLog
from gitops.sync.pin_resolver import PinResolver
from gitops.sync.pollers import Poller, Pollers, Target


@dataclass
class Choice:
    head: Snapshot | None
    failure: str | None
    answered: str | None
    """The sync request that all of this is at least as new as. None while an answer is still to come."""
    released: Snapshot | None = None
    waiting: list[Diagnostic] = field(default_factory=list)
    """Why a commit that is meant to go out has not."""
    targets: list[Target] = field(default_factory=list)
    promotion: str | None = None
    """Set while a promotion takes effect, to something that tells it from the one before."""
    is_back: bool = False
    """Whether the promoted commit is older than the one that status names."""


@dataclass(frozen=True)
class _Checks:
    commit: str
    request: str
    results: dict[str, State]
    failure: str | None = None
    """Why some results, or all, could not be read."""


class CommitChooser:
    def __init__(self, context: Context) -> None:
        self._context, self._pollers, self._log = context, context.the(Pollers), context.the(ReleaseLog)
        self._controller = context.controller("checks", self._ask_forge, is_awaited=False)
        self._released: Snapshot | None = None
        self._candidate: tuple[str, str] | None = None
        self._checks: _Checks | None = None
        context.the(PinResolver)

    def forget(self) -> None:
        self._released = self._candidate = None

    async def choose(self, live: Json, spec: ConfigRepoSpec) -> Choice:
        """The pollers go on meanwhile, so what each has now is read once."""
        head = self._pollers.poller(self._target(spec, spec.pin or spec.ref))
        choice = Choice(head.snapshot, head.failure, head.answered, targets=[head.target])
        request = annotations_of(live).get(names.SYNC_ANNOTATION, "")
        released = live.get("status", {}).get("releasedRevision")
        manual = spec.trigger == "manual" and not spec.pin
        promoted = annotations_of(live).get(names.PROMOTE_ANNOTATION)
        wanted, self._candidate = (None if manual else head.snapshot), None
        settled = None if not manual or promoted == released else promoted
        if settled and GIT_REF.accepts(settled):
            wanted, settled = self._promoted(choice, spec, settled, request)

        is_out = manual and promoted is not None and promoted == released
        if wanted and self._passes(str(wanted.revision), spec, request, choice):
            self._released, is_out = wanted, manual
        elif (manual or spec.require_checks) and released and not self._released:
            self._released = self._also(choice, spec, released).snapshot
        elif manual and not released and not wanted and not choice.failure:
            hint = "run varroa-gitops promote"
            choice.waiting.append(
                Diagnostic(Code.AWAITING_PROMOTION, "no commit has been promoted", hint=hint)
            )
        if wanted and wanted.commit and any(each.code is Code.CHECKS_FAILED for each in choice.waiting):
            self._log.refused = Release.of(wanted.commit, None)
        # A source that fails, or has only just been changed, leaves the cluster kept at its last commit.
        choice.released = self._released
        if is_out:
            choice.promotion = f"{settled or promoted} {annotations_of(live).get(names.PROMOTED_ANNOTATION)}"
            count = int(live.get("status", {}).get("version", "0").partition(".")[0])
            choice.is_back = bool(wanted and wanted.commit and wanted.commit.number < count)
        if self._released and self._released.commit:
            # The journal may need its author before the commit has been written whole.
            self._log.origin_of(self._released.commit, released)
        if settled != promoted:
            await self._rewrite_promotion(live, settled)
        return choice

    def _also(self, choice: Choice, spec: ConfigRepoSpec, ref: str) -> Poller:
        poller = self._pollers.poller(self._target(spec, ref))
        choice.targets.append(poller.target)
        choice.failure = choice.failure or poller.failure
        choice.answered = choice.answered if poller.answered == choice.answered else None
        return poller

    def _promoted(
        self, choice: Choice, spec: ConfigRepoSpec, ref: str, request: str
    ) -> tuple[Snapshot | None, str]:
        """The commit, and what the promotion is from now on. A branch is promoted as it is, and not followed."""
        poller = self._also(choice, spec, ref)
        if poller.snapshot and poller.snapshot.revision == ref:
            return poller.snapshot, ref
        # What was fetched before the promotion was asked for may be an older commit.
        if poller.answered != request:
            return None, ref
        if poller.failure or not poller.snapshot:
            # Left standing, it would fire whenever a ref of that name appears.
            return None, f"{names.PROMOTION_FAILED}{poller.failure}"
        return poller.snapshot, str(poller.snapshot.revision)

    async def _rewrite_promotion(self, live: Json, value: str | None) -> None:
        metadata = {
            "annotations": {names.PROMOTE_ANNOTATION: value},
            "resourceVersion": live["metadata"]["resourceVersion"],
        }
        written = await self._context.client.patch(apis.CONFIG_REPO, names.SINGLETON, {"metadata": metadata})
        self._context.state.caches["ConfigRepo"].observe(written)

    def _passes(self, commit: str, spec: ConfigRepoSpec, request: str, choice: Choice) -> bool:
        # What has been out before needs no forge to go out again, so an outage cannot stop a rollback.
        known = {release.revision for release in self._log.history.releases}
        status = (self._context.state.caches["ConfigRepo"].get(names.SINGLETON) or {}).get("status", {})
        if not spec.require_checks or commit in known or commit == status.get("releasedRevision"):
            return True
        self._candidate, checks = (commit, request), self._checks
        if not checks or (checks.commit, checks.request) != self._candidate:
            self._controller.add(names.SINGLETON)
            choice.answered = None
            return False
        states = {name: checks.results.get(name, State.PENDING) for name in spec.require_checks}
        if failed := [name for name, state in states.items() if state is State.FAILURE]:
            message = f"commit {commit[:12]} has failed {some(failed)}"
            choice.waiting.append(
                Diagnostic(Code.CHECKS_FAILED, message, hint="run the check again, or push a fix")
            )
        elif pending := [name for name, state in states.items() if state is State.PENDING]:
            reported = f"the commit's checks are {some(sorted(checks.results))}" if checks.results else None
            message = f"commit {commit[:12]} waits for {some(pending)}"
            unread = checks.failure if any(name not in checks.results for name in pending) else None
            hint = "; ".join(filter(None, [reported, unread])) or None
            choice.waiting.append(Diagnostic(Code.AWAITING_CHECKS, message, hint=hint))
        return not choice.waiting

    async def _ask_forge(self, key: str) -> None:
        if not (candidate := self._candidate):
            return
        self._controller.add_after(key, self._pollers.interval)
        try:
            async with open_forge(self._context) as (forge, repository):
                checks = _Checks(*candidate, *await forge.checks(repository, candidate[0]))
        except ForgeError as error:
            checks = _Checks(*candidate, {}, str(error))
        if checks != self._checks:
            self._checks = checks
            self._context.wake("configrepo", names.SINGLETON)

    def _target(self, spec: ConfigRepoSpec, ref: str) -> Target:
        refs = (spec.secret_ref, spec.verify.secret_ref if spec.verify else None)
        secret, signers = (f"{self._context.state.home}/{each.name}" if each else None for each in refs)
        return Target(spec.url, ref, spec.path, secret, signers)
