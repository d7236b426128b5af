"""Rules of a VarroaRoleBinding."""

from collections.abc import Iterator

from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.role_binding import VarroaRoleBinding
from gitops.rules.facts import Facts
from gitops.rules.fields import subjects_are_not_system
from gitops.rules.kind import Kind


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


ROLE_BINDING = Kind(VarroaRoleBinding, rules=[grant_is_clear], cautions=[tenants_exist])
