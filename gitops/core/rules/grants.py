"""Rules of a VarroaRoleBinding."""

from collections.abc import Iterator

from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, quote
from gitops.core.facts import Facts
from gitops.core.rules.team import subjects_are_not_system
from gitops.model.role_binding import VarroaRoleBinding


def grant_is_clear(binding: VarroaRoleBinding) -> Iterator[Diagnostic]:
    yield from subjects_are_not_system(binding.spec.subjects, "spec.subjects")
    for index, scope in enumerate(binding.spec.scope.tenants):
        if scope.jobs == []:
            field = f"spec.scope.tenants[{index}].jobs"
            yield Diagnostic(
                Code.FIELD_REQUIRED, "must not be empty", field, "leave it out to grant every job"
            )


def tenants_exist(binding: VarroaRoleBinding, facts: Facts) -> Iterator[Diagnostic]:
    for index, scope in enumerate(binding.spec.scope.tenants):
        if not facts.has_team(scope.name):
            yield Diagnostic(
                Code.UNKNOWN_TEAM,
                f"there is no Team {quote(scope.name)}",
                f"spec.scope.tenants[{index}].name",
                "correct or remove it; it would cover a Team that takes this name later",
            )
