"""The JCasC files of a cell: one for each tenant, and a base.

JCasC merges the files. Lists are joined, and a scalar that two files set is a conflict even when the
values are equal, so a tenant's file holds nothing but list items.
"""

from collections.abc import Sequence

from gitops.core import job_dsl
from gitops.core.assessment import Assessment, tenant_of
from gitops.core.pod_templates import default_template
from gitops.core.yaml_writer import write_yaml
from gitops.model import names
from gitops.model.base import Json, Subject
from gitops.model.cell import Cell
from gitops.model.settings import SettingsSpec

BASE_KEY = "varroa-base.yaml"

# Long enough for a build to be resumed after its cell restarts.
POD_COLLECTION_SECONDS = 2400

# Never Configure or Create: either would let a tenant permit itself another tenant's cloud.
_TENANT_PERMISSIONS = ["Job/Read", "Job/Discover", "Job/Build", "Job/Cancel", "Job/Workspace"]
# A build needs the last two to take an agent and to read its folder's credentials. Which agents it
# gets is decided by the folder's permitted cloud.
_EVERYONE_PERMISSIONS = ["Overall/Read", "Agent/Build", "Credentials/UseItem"]


def tenant_key(team: str) -> str:
    return f"{names.tenant(team)}.yaml"


def tenant_file(assessment: Assessment, cell: Cell | None, settings: SettingsSpec) -> str:
    """Without a cell, as for a tenant that is not placed, the cell's own values are left out."""
    team, tenant = assessment.team, tenant_of(assessment.team)
    cloud: Json = {"name": team.name, "namespace": tenant.agent_namespace}
    if cell:
        cloud |= {"jenkinsUrl": cell.spec.jenkins_url, "containerCap": cell.spec.max_agents_per_tenant}
    cloud |= {
        "credentialsId": names.cloud_account(team.name),
        "usageRestricted": True,
        "webSocket": True,
        "garbageCollection": {"timeout": POD_COLLECTION_SECONDS},
        "templates": [default_template(tenant, as_text(settings.agent_image)), *assessment.lifted.templates],
    }
    builder = Subject(kind="User", name=names.build_user(team.name))
    role = _role(names.tenant(team.name), _TENANT_PERMISSIONS, [*team.spec.people, builder])
    return write_yaml(
        {
            "jenkins": {
                "clouds": [{"kubernetes": cloud}],
                "authorizationStrategy": _roles("items", role | {"pattern": f"{team.name}(/.*)?"}),
            },
            "jobs": [{"script": job_dsl.tenant_script(team, assessment.content.jobs)}],
        }
    )


def base_file(settings: SettingsSpec) -> str:
    admins = _role("varroa-admins", ["Overall/Administer"], settings.jenkins_admins)
    everyone = _role("varroa-everyone", _EVERYONE_PERMISSIONS, [Subject(kind="Group", name="authenticated")])
    return write_yaml(
        {
            # By default one tenant's misspelt attribute would stop the whole cell from loading.
            "configuration-as-code": {"unknown": "warn", "deprecated": "warn"},
            "jenkins": {
                # JCasC keeps what no file mentions, so without this the last tenant's cloud would stay.
                "clouds": [],
                "authorizationStrategy": _roles("global", admins, everyone),
            },
            "credentials": system_credentials([]),
            "jobs": [{"script": job_dsl.BUILD_IDENTITY}],
        }
    )


def system_credentials(credentials: list[Json]) -> Json:
    return {"system": {"domainCredentials": [{"credentials": credentials}] if credentials else []}}


def as_text(text: str) -> str:
    """Keeps JCasC from expanding `${...}`, with which it can read any file of the controller."""
    return text.replace("${", "^${")


def _role(name: str, permissions: list[str], subjects: Sequence[Subject]) -> Json:
    entries = [{subject.kind.lower(): as_text(subject.name)} for subject in dict.fromkeys(subjects)]
    return {"name": name, "permissions": permissions, "entries": entries}


def _roles(scope: str, *roles: Json) -> Json:
    return {"roleBased": {"roles": {scope: list(roles)}}}
