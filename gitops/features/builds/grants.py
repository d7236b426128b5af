"""Which of a tenant's jobs a person may see and start through varroa-gitops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gitops.model.base import Subject
from gitops.model.diagnostics import Diagnostic, quote, some
from gitops.model.globs import glob
from gitops.model.role_binding import VIEWER, VarroaRoleBinding
from gitops.model.team import Team

Bindings = Sequence[tuple[VarroaRoleBinding, Sequence[Diagnostic]]]
"""Each with its faults."""


@dataclass(frozen=True)
class Access:
    allowed: bool
    """Whether the job is shown."""
    may_start: bool
    rule: str | None
    reason: str


def access_to(user: str, groups: Collection[str], team: Team, job: str, bindings: Bindings) -> Access:
    """The bindings that name the person for this tenant decide. With none, belonging to the Team does."""
    theirs = bindings_for(user, groups, team.name, bindings)
    grants = [
        Access(
            True,
            binding.spec.role_ref != VIEWER,
            f"VarroaRoleBinding {binding.name}: spec.scope.tenants[{index}]",
            f"it grants {binding.spec.role_ref} on {'every job' if pattern == '**' else quote(pattern)}",
        )
        for binding, faults in theirs
        # An invalid binding still narrows, or a mistake in it would open every job to a member.
        if not faults
        for index, scope in enumerate(binding.spec.scope.tenants)
        if scope.name == team.name
        for pattern in (["**"] if scope.jobs is None else scope.jobs)
        if glob(pattern).matches(job)
    ]
    if grants:
        return max(grants, key=lambda grant: grant.may_start)
    if theirs:
        rule = f"VarroaRoleBinding {some([binding.name for binding, _ in theirs])}"
        return Access(False, False, rule, "their grant on this tenant is narrowed to other jobs")
    if _is_among(user, groups, team.spec.people):
        rule = "spec.members" if user in team.spec.members else "spec.subjects"
        return Access(
            True, team.spec.role_ref != VIEWER, rule, "they belong to the Team, and nothing narrows that"
        )
    reason = (
        "neither the Team nor a VarroaRoleBinding names them; only a right to get the Team would show the job"
    )
    return Access(False, False, None, reason)


def bindings_for(user: str, groups: Collection[str], team: str, bindings: Bindings) -> Bindings:
    return [
        (binding, faults)
        for binding, faults in bindings
        if _is_among(user, groups, binding.spec.subjects)
        and any(scope.name == team for scope in binding.spec.scope.tenants)
    ]


def _is_among(user: str, groups: Collection[str], subjects: Sequence[Subject]) -> bool:
    return any(
        (
            subject.name == user
            if subject.kind == "User"
            else subject.kind == "Group" and subject.name in groups
        )
        for subject in subjects
        if not subject.name.startswith("system:")
    )
