"""A tenant's policy: one function for each decision, which also names the rule that made it.

A job is named by its path inside the tenant's folder.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gitops.model.diagnostics import quote
from gitops.model.durations import parse_days
from gitops.model.globs import glob
from gitops.model.settings import SettingsSpec
from gitops.model.team import ConcurrencyLimit, Pipelines, Retention


class Window(NamedTuple):
    window: str
    rule: str | None
    """The field of the Team that asked for a window, if any did."""
    reason: str


class Permission(NamedTuple):
    allowed: bool
    rule: str | None
    reason: str


def effective_window(asked: str | None, settings: SettingsSpec) -> str:
    """The store's window stands in for a missing one, and caps any other."""
    store = settings.retention.runs
    return min(store, asked or store, key=lambda window: parse_days(window) or 0)


def retention_of(pipelines: Pipelines, job: str, settings: SettingsSpec) -> Window:
    retention, field = pipelines.retention or Retention(), "spec.pipelines.retention"
    candidates = [
        (rule.runs, f"{field}.jobs[{index}]", f"{quote(rule.job)} is the first job rule that matches")
        for index, rule in enumerate(retention.jobs)
        if glob(rule.job).matches(job)
    ]
    if retention.runs:
        candidates.append(
            (retention.runs, f"{field}.runs", "no job rule matches, so the tenant's window applies")
        )
    if not candidates:
        return Window(
            settings.retention.runs,
            None,
            "the Team sets no window for it, so that of the PlatformSettings applies",
        )
    asked, rule, reason = candidates[0]
    window = effective_window(asked, settings)
    return Window(
        window, rule, reason if window == asked else f"{reason}, and the PlatformSettings cap its {asked}"
    )


def shadow_of(pattern: str, earlier: Iterable[str]) -> str | None:
    """The first of the earlier job rules that leaves no job for a rule with this glob."""
    return next((other for other in earlier if glob(other).covers(glob(pattern))), None)


def limits_of(pipelines: Pipelines, job: str) -> list[ConcurrencyLimit]:
    """Every limit that matches applies."""
    return [limit for limit in pipelines.concurrency_limits if _any_matches(tuple(limit.jobs), job)]


@lru_cache(maxsize=65536)
def _any_matches(patterns: tuple[str, ...], job: str) -> bool:
    """The scheduler asks about the same builds in each pass."""
    return any(glob(each).matches(job) for each in patterns)


def may_use(
    caller: str, owner: str, pipelines: Pipelines, *, job: str | None = None, lock: str | None = None
) -> Permission:
    """Whether the caller may start that job, or take that lock, of the owner whose `pipelines` these are."""
    if caller == owner:
        return Permission(True, None, "a tenant needs no export for what is its own")
    covering = [
        (index, export)
        for index, export in enumerate(pipelines.exports)
        if lock in export.locks
        or (job is not None and export.job is not None and glob(export.job).matches(job))
    ]
    for index, export in covering:
        if caller in export.callers:
            return Permission(
                True, f"spec.pipelines.exports[{index}]", f"Team {quote(owner)} exports it to {quote(caller)}"
            )
    return Permission(
        False,
        None,
        f"Team {quote(owner)} {'exports it, but not to ' + quote(caller) if covering else 'does not export it'}",
    )
