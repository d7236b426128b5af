"""Everything that follows for one valid Team from the facts, short of its objects."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

from gitops.batches import batch
from gitops.bundles.content import Content, PipelineTemplate
from gitops.bundles.pipeline_templates import with_own_credentials
from gitops.bundles.pod_templates import Lifted, Tenant, default_template, lift
from gitops.features.clouds.offers import limited_to
from gitops.features.policies.guardrails import Guardrails, guardrails_of
from gitops.features.policies.pod_rules import PodRule
from gitops.features.policies.selection import team_rules
from gitops.features.policies.violations import judged
from gitops.features.teams.advice import advice, lacks
from gitops.features.teams.placement import Placement, place
from gitops.features.teams.runners import runner_labels, usable_runners
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Findings, in_order, quote
from gitops.model.runner import Runner
from gitops.model.team import Seat, Team
from gitops.rules.facts import Facts


class Assessment(NamedTuple):
    team: Team
    placement: Placement
    bundle: str | None
    """The ComposedBundle whose content is in use. While the Team's own is missing, that is its last."""
    content: Content
    knows_all_jobs: bool
    """False if a job may be missing from `content` because of a mistake, and so must not count as removed."""
    lifted: Lifted
    pipeline_templates: list[PipelineTemplate]
    runners: list[Runner]
    shared_clouds: list[str]
    """Those that are limited to listed Teams, and list this one."""
    guardrails: Guardrails
    problems: list[Diagnostic]
    """Why the Team cannot be Ready. What can be rendered is rendered all the same."""
    warnings: list[Diagnostic]


def assess(team: Team, facts: Facts, credentials: Collection[str] | None = None) -> Assessment:
    """`credentials` are for a caller who knows the tenant's better than the facts do."""
    placement = place(team, facts)
    bundle, content, faults = content_in_use(team, facts)
    is_bundle_missing = team.bundle_key is not None and not facts.has_bundle(team.bundle_key)
    lifted = templates_of(team, content, facts)
    known = facts.credentials(team.name) if credentials is None else credentials
    pipelines, skipped_pipelines = with_own_credentials(content.pipeline_templates, known)
    runners, skipped_runners = usable_runners(team, facts.namesakes(team.name))
    guardrails, collisions = guardrails_of(team, facts), Findings()
    collisions.take(_label_collisions(team, lifted, runners, placement.seats, facts))
    problems = [
        *lacks(team, facts),
        *faults,
        *filter(None, [placement.shortage]),
        *_unusable(placement, facts),
        *guardrails.conflicts.values(),
    ]
    warnings = [
        *content.findings,
        *lifted.diagnostics,
        *skipped_pipelines,
        *skipped_runners,
        *collisions,
        *advice(team, facts),
        *filter(None, [placement.warning]),
    ]
    problems, warnings = ([replace(d, team=team.name) for d in found] for found in (problems, warnings))
    return Assessment(
        team,
        placement,
        bundle,
        content,
        _knows_all_jobs(content, has_faults=bool(faults) or is_bundle_missing),
        lifted,
        pipelines,
        runners,
        limited_to(team.name, facts.cloud_statuses),
        guardrails,
        problems,
        in_order(warnings),
    )


def tenant_of(team: Team) -> Tenant:
    return Tenant(team.name, team.spec.pipelines.agent_namespace if team.spec.pipelines else "")


def _knows_all_jobs(content: Content, *, has_faults: bool) -> bool:
    """A bundle with faults keeps the content that it last had, and that list of jobs stands, if there is any."""
    is_lost = has_faults and not (
        content.jobs or content.entries or content.organizations or content.libraries
    )
    return not is_lost and not any(finding.code == Code.JOB_SKIPPED for finding in content.findings)


def _unusable(placement: Placement, facts: Facts) -> Iterator[Diagnostic]:
    for key in sorted(seat.key for seat in placement.seats if seat.key not in facts.cells.by_key):
        message = f"Cell {quote(key)} is invalid, so the tenant's file there is not updated"
        yield Diagnostic(Code.CELL_UNUSABLE, message, "spec.pipelines.profile", "the Cell's status says why")


def content_in_use(team: Team, facts: Facts) -> tuple[str | None, Content, list[Diagnostic]]:
    key = team.bundle_key
    if key is None:
        return None, Content(), []
    wanted, declared = facts.content(key), facts.has_bundle(key)
    if declared and wanted and not wanted.faults:
        return key, wanted, []
    faults = []
    if declared:
        message = f"ComposedBundle {quote(key)} has not been read from git yet"
        waiting = Diagnostic(Code.SOURCE_UNAVAILABLE, message, "spec.pipelines.composedBundleRef")
        faults = wanted.faults if wanted else [waiting]
    last = facts.status(team.name).bundle
    if last is None or last.partition("/")[0] not in team.spec.namespaces:
        return None, Content(), faults
    return last, facts.content(last) or Content(), faults


def templates_of(team: Team, content: Content, facts: Facts) -> Lifted:
    """The tenant's pod templates, less those that are skipped and those that a policy refuses."""
    terms = _terms(team, facts)
    # The sync's decision, on its own thread, may be asking about the same content.
    lifted: Lifted | None = content.memo.get(terms)
    if lifted is None:
        lifted = _judged(content, terms, facts)
        content.memo.clear()
        content.memo[terms] = lifted
    return lifted


def judge_ahead(teams: Iterable[Team], facts: Facts) -> None:
    """Does in one batch what `templates_of` would do for each of these Teams."""
    contents = ((content_in_use(team, facts)[1], team) for team in teams)
    due = [
        (content, _terms(team, facts)) for content, team in contents if content.entries and not content.memo
    ]
    results = batch(lambda each: _Detached.of(_judged(*each, facts), each[0]), due)
    for (content, terms), detached in zip(due, results, strict=True):
        content.memo[terms] = detached.attached_to(content)


class _Detached(NamedTuple):
    """A `Lifted` with each entry replaced by its index in the content. Another process would send back copies."""

    rest: Lifted
    index_by_label: dict[str, int]
    index_by_name: dict[str, int]

    @classmethod
    def of(cls, lifted: Lifted, content: Content) -> Self:
        index = {id(entry): number for number, entry in enumerate(content.entries)}
        return cls(
            lifted._replace(labels={}, entries={}),
            {label: index[id(entry)] for label, entry in lifted.labels.items()},
            {name: index[id(entry)] for name, entry in lifted.entries.items()},
        )

    def attached_to(self, content: Content) -> Lifted:
        return self.rest._replace(
            labels={label: content.entries[index] for label, index in self.index_by_label.items()},
            entries={name: content.entries[index] for name, index in self.index_by_name.items()},
        )


class _Terms(NamedTuple):
    tenant: Tenant
    skip_invalid: bool
    rules: tuple[PodRule, ...]


def _terms(team: Team, facts: Facts) -> _Terms:
    return _Terms(tenant_of(team), facts.settings.invalid_templates == "skip", team_rules(team, facts))


def _judged(content: Content, terms: _Terms, facts: Facts) -> Lifted:
    default = default_template(terms.tenant, facts.settings.agent_image)
    return judged(lift(content.entries, terms.tenant, skip_invalid=terms.skip_invalid), terms.rules, default)


def _label_collisions(
    team: Team, lifted: Lifted, runners: list[Runner], seats: list[Seat], facts: Facts
) -> Iterator[Diagnostic]:
    """`a` with the token `b-c` and `a-b` with `c` render one label. Only namesakes can do that."""
    cells, of_runners = {seat.key for seat in seats}, runner_labels(team, runners)
    for other in facts.namesakes(team.name) if cells else ():
        if not cells.intersection(seat.key for seat in facts.status(other.name).placement):
            continue
        theirs = {
            f"{other.name}-default",
            *templates_of(other, content_in_use(other, facts)[1], facts).labels,
        }
        theirs.update(runner_labels(other, usable_runners(other, [team])[0]))
        for label in sorted(theirs.intersection([f"{team.name}-default", *lifted.labels, *of_runners])):
            collision = Diagnostic(
                Code.LABEL_COLLISION,
                f"Team {quote(other.name)}, on the same cell, also has the agent label {quote(label)}",
                of_runners.get(label, "metadata.name"),
                "builds that ask for it may wait longer for an agent; change the label in one of the two Teams",
            )
            if entry := lifted.labels.get(label):
                collision = replace(
                    collision, field=entry.field, file=entry.file, line=entry.line_of("label")
                )
            yield collision
