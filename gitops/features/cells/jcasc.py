"""The JCasC files of a cell: one for each tenant, a base, and the runtime.

JCasC merges the files. Lists are joined, and a scalar that two files set is a conflict even when the
values are equal, so a tenant's file holds nothing but list items.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from gitops.bundles.pod_templates import default_template
from gitops.features.builds.cell_data import for_the_cell
from gitops.features.cells.job_data import job_data
from gitops.features.cells.plain_labels import plain_data
from gitops.features.cells.runtime_data import as_json, write_file
from gitops.features.policies.pod_rules import full_name
from gitops.features.policies.selection import STOCK_AGENT
from gitops.features.teams.assessment import Assessment, tenant_of
from gitops.features.teams.placement import role_on
from gitops.features.teams.runners import POD_AGENT_NAMES, node_name, nodes
from gitops.model import names
from gitops.model.base import Subject
from gitops.model.cell import Cell
from gitops.model.codes import Code
from gitops.model.durations import parse_days
from gitops.model.settings import SettingsSpec
from gitops.objects import Json

BASE_KEY = "varroa-base.yaml"
# JCasC takes files in the order of their names, and a script sees only the data that came before it.
# A dot sorts after the hyphen that all our other files have in its place.
RUNTIME_KEY = "varroa.runtime.yaml"

# Long enough for a build to be resumed after its cell restarts.
POD_COLLECTION_SECONDS = 2400

# Never Configure or Create: either would let a tenant permit itself another tenant's cloud.
_TENANT_PERMISSIONS = ["Job/Read", "Job/Discover", "Job/Build", "Job/Cancel", "Job/Workspace"]
# A build needs the second to read its folder's credentials.
_EVERYONE_PERMISSIONS = ["Overall/Read", "Credentials/UseItem"]


def tenant_key(team: str) -> str:
    return f"{names.tenant(team)}.yaml"


def tenant_file(assessment: Assessment, cell: Cell | None, settings: SettingsSpec) -> str:
    document = tenant_document(assessment, cell, settings)
    return write_file(tenant_key(assessment.team.name), document, tenant_data(assessment, cell))


def tenant_data(assessment: Assessment, cell: Cell | None) -> dict[str, str]:
    """What the cell's runtime makes the tenant's folder and jobs from."""
    team, content = assessment.team, assessment.content
    folder = {
        "displayName": team.spec.display_name or team.name,
        "clouds": [team.name, *assessment.shared_clouds],
        "jobsAreComplete": assessment.knows_all_jobs,
    }
    if any(finding.code == Code.LIBRARY_SKIPPED for finding in content.findings):
        folder["keepsLibraries"] = True
    lists = {
        "libraries": [library.to_json() for library in content.libraries],
        "organizations": [job_data(team.name, job) for job in content.organizations],
        "jobs": [job_data(team.name, job) for job in content.jobs],
    }
    # One line for each job, so that a plan's diff shows which has changed.
    lines = {key: ",\n".join(map(as_json, each)) for key, each in lists.items() if each or key == "jobs"}
    parts = "".join(f', "{key}": [\n{each}]' for key, each in lines.items())
    text = as_json(folder).removesuffix("}") + parts + "}"
    role = {f"role.{team.name}": role_on(assessment.placement.seats, cell.key)} if cell else {}
    return role | {f"tenant.{team.name}": text} | for_the_cell(team) | plain_data(assessment)


def tenant_document(assessment: Assessment, cell: Cell | None, settings: SettingsSpec) -> Json:
    """Without a cell, as for a tenant that is not placed, the cell's own values are left out."""
    team, tenant, guardrails = assessment.team, tenant_of(assessment.team), assessment.guardrails
    default = default_template(tenant, as_text(settings.agent_image))
    cloud: Json = {"name": team.name, "namespace": tenant.agent_namespace}
    if cell:
        cloud["jenkinsUrl"] = cell.spec.jenkins_url
    if cell or guardrails.max_agents:
        cloud["containerCap"] = guardrails.cap(cell.spec.max_agents_per_tenant if cell else 0)
    if guardrails.pod_security == "restricted":
        # That level needs a user's number, and the stock image names its user, whose number is 1000.
        default |= {"runAsUser": "1000"} if full_name(settings.agent_image) == STOCK_AGENT else {}
        # The plugin then gives each container what that level asks for, unless its template says otherwise.
        cloud["restrictedPssSecurityContext"] = True
    cloud |= {
        "credentialsId": names.cloud_account(team.name),
        "usageRestricted": True,
        "webSocket": True,
        "garbageCollection": {"timeout": POD_COLLECTION_SECONDS},
        "templates": [default, *assessment.lifted.templates],
    }
    builder = Subject(kind="User", name=names.build_user(team.name))
    role = _role(names.tenant(team.name), _TENANT_PERMISSIONS, [*team.spec.people, builder])
    roles = {"items": [role | {"pattern": f"{team.name}(/.*)?"}]}
    jenkins: Json = {"clouds": [{"kubernetes": cloud}]}
    if assessment.runners:
        jenkins["nodes"] = list(nodes(team.name, assessment.runners))
        roles["agents"] = list(_runner_roles(assessment, builder))
    return {"jenkins": jenkins | {"authorizationStrategy": _strategy(roles)}}


def _runner_roles(assessment: Assessment, builder: Subject) -> Iterator[Json]:
    """Each pattern lists whole names, since `pay-.*` would match the nodes of `pay-ops` too."""
    team = assessment.team
    every = [node_name(team.name, runner) for runner in assessment.runners]
    yield _role(f"{names.tenant(team.name)}.runners", ["Agent/Build"], [builder]) | {
        "pattern": "|".join(every)
    }
    if inbound := [node_name(team.name, runner) for runner in assessment.runners if runner.web_socket]:
        # This is the right to read the secret with which a machine connects.
        role = _role(f"{names.tenant(team.name)}.connect", ["Agent/Connect"], team.spec.people)
        yield role | {"pattern": "|".join(inbound)}


@cache
def runtime_file() -> str:
    """The same for every cell."""
    # `check` has no use for the Groovy, and does not wait for it to be read.
    from gitops.jenkins import runtime  # noqa: PLC0415

    sources = {f"source.{name}": text for name, text in runtime.SOURCES.items()}
    return write_file(RUNTIME_KEY, {}, sources, runtime.BOOTSTRAP)


def base_file(cell: Cell, settings: SettingsSpec) -> str:
    admins = _role("varroa-admins", ["Overall/Administer"], settings.jenkins_admins)
    anyone = [Subject(kind="Group", name="authenticated")]
    everyone = _role("varroa-everyone", _EVERYONE_PERMISSIONS, anyone)
    # Which pods a build gets is decided by its folder's permitted cloud. A global role would cover runners too.
    pods = _role("varroa-agent-pods", ["Agent/Build"], anyone) | {"pattern": POD_AGENT_NAMES}
    days = parse_days(cell.spec.delete_removed_after or "")
    return write_file(
        BASE_KEY,
        {
            # By default one tenant's misspelt attribute would stop the whole cell from loading.
            "configuration-as-code": {"unknown": "warn", "deprecated": "warn"},
            "jenkins": {
                # JCasC keeps what no file mentions, so without these the last cloud and runner would stay.
                "clouds": [],
                "nodes": [],
                "authorizationStrategy": _strategy({"global": [admins, everyone], "agents": [pods]}),
            },
            "credentials": system_credentials([]),
        },
        {"cell.deleteAfterDays": str(days)} if days else {},
    )


def system_credentials(credentials: list[Json]) -> Json:
    return {"system": {"domainCredentials": [{"credentials": credentials}] if credentials else []}}


def as_text(text: str) -> str:
    """Keeps JCasC from expanding `${...}`, with which it can read any file of the controller.

    It expands only an opening that a brace closes somewhere after it, and only there does it take the escape away.
    """
    closed, brace, rest = text.rpartition("}")
    return closed.replace("${", "^${") + brace + rest


def _role(name: str, permissions: list[str], subjects: Sequence[Subject]) -> Json:
    entries = [{subject.kind.lower(): as_text(subject.name)} for subject in dict.fromkeys(subjects)]
    return {"name": name, "permissions": permissions, "entries": entries}


def _strategy(roles: dict[str, list[Json]]) -> Json:
    return {"roleBased": {"roles": roles}}


def role_in(config_map: Json, team: str) -> str:
    """As a tenant's file on a cell has it, or empty. No text of the tenant's own is indented so little."""
    text = config_map.get("data", {}).get(tenant_key(team), "")
    found = re.search(rf"^ {{4}}varroa\.role\.{re.escape(team)}: (\w+)$", text, re.MULTILINE)
    return found[1] if found else ""
