"""What the API returns, and what the pages are rendered from. The OpenAPI description comes from here."""

from pydantic import Field

from gitops.bundles.content import ScmDefinition
from gitops.cluster.standings import Standing
from gitops.features.builds.claims import Claim
from gitops.features.builds.policy import limits_of
from gitops.model.base import Subject
from gitops.model.composed_bundle import InputStatus
from gitops.model.descriptions import Described
from gitops.model.status import Condition, Notice, Pause
from gitops.model.team import ConcurrencyLimit, Export, Pipelines, Seat
from gitops.sync.differences import Difference

_UNCONFIRMED = "Jenkins has not confirmed this start. It may be running, so it keeps its slot"


class Shape(Described):
    """A part of an answer of the API."""


class Finding(Notice, Shape):
    severity: str
    url: str | None = None
    """The file and line on the forge."""


class LabelMatch(Shape):
    label: str
    exists: bool
    """Whether a build that asks for it finds a template, a runner or an online shared cloud."""
    skipped: Finding | None = None
    source: str | None = None
    """What gives it, or was meant to: template, runner or cloud."""
    cloud: str | None = None


class TeamRow(Shape):
    name: str
    display_name: str | None = None
    state: str
    """blocked, held, waiting, progressing, paused, warned or synced."""
    summary: str = ""
    namespaces: list[str] = Field(default=[])
    cells: list[Seat] = Field(default=[])
    revision: str | None = None
    jenkins: str = ""
    """Whether its active cells run its present files: loaded, failed or unknown. Empty unless it is a tenant."""
    jenkins_message: str = ""
    matches: list[LabelMatch] = Field(default=[])
    """The agent labels that the search found, the closest first."""
    more_matches: int = 0
    """How many more it found."""


class TeamPage(Shape):
    teams: list[TeamRow]
    total: int
    page: int
    pages: int
    stale: list[str] = Field(default=[])
    """Why all the rest may be out of date."""


class Evacuation(Shape):
    state: str
    """moving, stuck or done."""
    message: str


class CellRow(Shape):
    key: str
    profile: str
    state: str
    summary: str
    tenants: int
    """Of the Teams that the viewer may see."""
    max_tenants: int
    jenkins: str = ""
    """loaded, failed, unreachable or unknown."""
    jenkins_message: str = ""
    """Empty for a viewer who does not see every Team, since it may name any tenant."""
    started_at: str | None = None
    evacuation: Evacuation | None = None


class Template(Shape):
    name: str
    labels: list[str]
    images: list[str]


class Window(Shape):
    jobs: str | None = None
    """A job rule's glob. Without one this is the window of all other jobs."""
    asked: str | None = None
    effective: str
    shadowed_by: str | None = None
    """An earlier rule that takes all its jobs, so that it never applies."""


class Grant(Export):
    owner: str


class Activity(Shape):
    at: str
    reason: str
    message: str


class ReleaseRow(Shape):
    version: str
    released: str
    author: str
    subject: str | None = None
    changes: dict[str, str]


class JobRow(Shape):
    name: str
    branch: str | None = None
    """Without one it is a multibranch pipeline, whose branches are its jobs."""
    may_start: bool
    start_id: str | None = None
    """The `id` for the viewer's next start of it. There is none while their last has yet to become a build."""


class ClaimRow(Shape):
    id: str
    state: str
    """waiting or running; for a start, also finished or failed."""
    team: str
    job: str
    since: str
    caller: str | None = None
    user: str | None = None
    limits: list[str]
    locks: list[str]
    build: int | None = None
    result: str | None = None
    """Jenkins's, once a build that the API started has finished."""
    message: str | None = None
    """Why a start failed, or what it needs from Jenkins to go on."""
    cell: str | None = None
    """For a build that Jenkins queued by itself, the Cell that has it."""
    withdraw_as: str | None = None
    """On a Team's page, what names a waiting start that the viewer may withdraw."""


class BuildSetting(Shape):
    name: str
    value: str
    in_effect: bool | None
    """Null if that is not known."""
    reason: str


def claim_row(claim: Claim, is_running: bool, pipelines: Pipelines | None) -> ClaimRow:
    start, is_running = claim.start, is_running and not claim.is_unsent
    return ClaimRow(
        **claim.model_dump(include=set(ClaimRow.model_fields)),
        state=start.phase if start and claim.has_ended else "running" if is_running else "waiting",
        limits=[limit.name for limit in limits_of(pipelines, claim.job)] if pipelines else [],
        result=start.result if start else None,
        message=(_UNCONFIRMED if start.phase == "calling" else start.message) if start else None,
    )


class PipelineTemplateRow(Shape):
    name: str
    folder: str
    """The tenant's, or empty for one of the whole fleet."""
    description: str | None = None
    jenkinsfile: str | None = None
    scm_definition: ScmDefinition | None = None


class PipelineTemplates(Shape):
    templates: list[PipelineTemplateRow]


class EnvironmentRow(Shape):
    name: str
    state: str
    """The reason of its Ready condition, or Kept for a namespace whose Environment is gone."""
    message: str
    has_problems: bool = False
    namespace: str | None = None
    url: str | None = None
    expires_at: str | None = None


class LeaseRow(Shape):
    name: str
    cell: str | None = None
    since: str
    has_ended: bool
    """Its pod has finished and is not deleted yet. It counts in no total."""


class CloudRow(Shape):
    name: str
    online: bool
    ready: bool
    capacity: int
    labels: list[str]
    leases: int | None = None
    """This and the rest are only for those who see every Team."""
    teams: list[str] = Field(default=[])
    state: str | None = None
    flagged: list[str] = Field(default=[])
    override: Pause | None = None
    diagnostics: list[Finding] = Field(default=[])
    refused: list[Finding] = Field(default=[])
    """Why what git has for it was not applied."""
    deletion: str | None = None
    """held, while it waits for approval, or deleting."""
    pods: list[LeaseRow] = Field(default=[])
    """Its oldest hundred leases."""


class BorrowerRow(Shape):
    key: str
    clouds: list[str]
    """Those that are online, nearest first."""
    leases: int | None = None
    leases_by_cloud: dict[str, int] = Field(default={})
    state: str
    summary: str
    evacuation: Evacuation | None = None


class FolderRow(Shape):
    path: str
    clouds: list[CloudRow]
    cells: list[BorrowerRow]


class FolderTree(Shape):
    folders: list[FolderRow]
    stale: list[str] = Field(default=[])
    """Why all the rest may be out of date."""


class ExemptionRow(Shape):
    rule: str
    reason: str
    until: str | None = None
    """Its last day, in UTC."""
    has_expired: bool


class PolicyRow(Shape):
    name: str
    mode: str
    """enforce or warn. It governs allowedImages, deny and maxResources."""
    rules: dict[str, str]
    """Each that the policy sets, with its values as text."""
    exemptions: list[ExemptionRow]
    """This Team's own."""


class QuotaRow(Shape):
    namespace: str
    name: str
    resource: str
    hard: str
    used: str | None = None
    """Null until Kubernetes has counted."""
    percent: int | None = None


class BuildRow(Shape):
    job: str
    number: int
    result: str | None
    """Jenkins's, or `INTERRUPTED`, or `UNKNOWN`. It is null while the build runs, as far as is known."""
    started_at: str
    commit: str | None
    url: str | None
    retry: str | None
    """Of an interrupted build: `wanted`, `ordered`, `refused`, or `impossible` if its parameters were not kept."""
    retry_as: str | None
    """What the Retry button sends, if the viewer may press it."""


class JobBuilds(Shape):
    job: str
    builds: list[BuildRow]
    """Newest first."""
    missed: int
    """How many runs of its present schedule the backstop has found missed."""


class TeamHome(TeamRow):
    standings: list[Standing] = Field(default=[])
    """What keeps new commits from every Team: a pause of the sync, a pin or a promotion that is due."""
    stale: list[str] = Field(default=[])
    """Why all the rest may be out of date."""
    source: str | None = None
    source_url: str | None = None
    paused: Pause | None = None
    conditions: list[Condition] = Field(default=[])
    diagnostics: list[Finding] = Field(default=[])
    differences: list[Difference] = Field(default=[])
    """The first few fields in which a blocked or paused Team differs from git, with each value as JSON text."""
    difference_count: int = 0
    policies: list[PolicyRow] = Field(default=[])
    violations: list[Finding] = Field(default=[])
    """Its PolicyViolations, which `diagnostics` has too. One whose template is left out is an error here."""
    quota: list[QuotaRow] = Field(default=[])
    """Each resource of each quota that its policies have made."""
    is_tenant: bool = False
    inputs: list[InputStatus] = Field(default=[])
    """The commit of each input of its bundle that is in another repository."""
    templates: list[Template] = Field(default=[])
    runners: list[Template] = Field(default=[])
    pipeline_templates: list[PipelineTemplateRow] = Field(default=[])
    jobs: list[JobRow] = Field(default=[])
    organization_folders: list[str] = Field(default=[])
    running: list[ClaimRow] = Field(default=[])
    waiting: list[ClaimRow] = Field(default=[])
    ended: list[ClaimRow] = Field(default=[])
    """The latest builds that were started through the API."""
    builds: list[JobBuilds] = Field(default=[])
    interrupted: list[BuildRow] = Field(default=[])
    environments: list[EnvironmentRow] = Field(default=[])
    role: str | None = None
    people: list[Subject] = Field(default=[])
    repositories: list[str] = Field(default=[])
    credentials: list[str] = Field(default=[])
    retention: list[Window] = Field(default=[])
    cells_keeping_all: list[str] = Field(default=[])
    """Its cells that delete no build, whatever the windows say."""
    concurrency_limits: list[ConcurrencyLimit] = Field(default=[])
    waiting_unlisted: int = 0
    """How many builds wait in its cells' queues beyond those in `waiting`."""
    build_settings: list[BuildSetting] = Field(default=[])
    exports: list[Export] = Field(default=[])
    imports: list[Grant] = Field(default=[])
    releases: list[ReleaseRow] = Field(default=[])
    activity: list[Activity] = Field(default=[])
