from functools import reduce

import yaml

from tests.support.repos import (
    CELL,
    ROOT,
    Offline,
    cell,
    cloud_of,
    lifted,
    manifest,
    pipelines,
    settings,
    team,
    tenant,
)


def test_a_plain_team_gets_its_namespaces_and_a_binding_in_each():
    spec = {
        "namespaces": ["b", "a"],
        "members": ["local"],
        "subjects": [{"kind": "User", "name": "local"}, {"kind": "Group", "name": "g"}],
    }
    result = Offline({"t.yaml": team("shop", **spec)})
    assert [(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in result.objects] == [
        ("Namespace", None, "a"),
        ("Namespace", None, "b"),
        ("RoleBinding", "a", "team-shop"),
        ("RoleBinding", "b", "team-shop"),
    ]
    namespace, binding = result.objects[0], result.objects[2]
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
    assert binding["roleRef"]["name"] == "edit"
    assert [(s["kind"], s["name"]) for s in binding["subjects"]] == [("User", "local"), ("Group", "g")]


def test_namespaces_are_not_made_unless_the_team_provisions_them():
    assert [o["kind"] for o in Offline({"t.yaml": manifest("Team", "a", namespaces=["a"])}).objects] == [
        "RoleBinding"
    ]


def test_an_admin_team_may_update_itself_and_no_other():
    result = Offline({"t.yaml": team("a", roleRef="admin")})
    [role], [binding] = result.of_kind("ClusterRole"), result.of_kind("ClusterRoleBinding")
    assert role["rules"] == [
        {
            "apiGroups": ["varroa.dev"],
            "resources": ["teams"],
            "resourceNames": ["a"],
            "verbs": ["get", "patch", "update"],
        }
    ]
    assert (binding["roleRef"]["name"], binding["subjects"][0]["name"]) == (
        role["metadata"]["name"],
        "a-group",
    )


def test_every_object_of_a_tenant_is_labelled_and_none_is_a_network_policy():
    objects = lifted([]).preview.team_objects["payments"]
    assert {o["kind"] for o in objects} == {"Namespace", "RoleBinding", "ServiceAccount", "Role", "ConfigMap"}
    for obj in objects:
        labels = obj["metadata"]["labels"]
        assert (labels["app.kubernetes.io/managed-by"], labels["varroa.dev/team-name"]) == (
            "varroa-gitops",
            "payments",
        )


def test_the_tenants_file_holds_one_restricted_cloud():
    result = lifted([], {"cells/lts-1.yaml": cell(maxAgentsPerTenant=7)})
    metadata = result.object("ConfigMap", "varroa-tenant-payments.lts-1")["metadata"]
    assert (metadata["namespace"], metadata["labels"]["varroa.dev/cell"]) == ("jenkins", "lts-1")
    assert "lts-1-config" in metadata["labels"]
    cloud = cloud_of(result.jcasc())
    del cloud["templates"]
    assert cloud == {
        "name": "payments",
        "namespace": "team-payments",
        "jenkinsUrl": "http://127.0.0.1:1/jenkins/lts-1",
        "containerCap": 7,
        "credentialsId": "varroa-cloud-payments",
        "usageRestricted": True,
        "webSocket": True,
        "garbageCollection": {"timeout": 2400},
    }


def test_a_tenant_has_one_item_role_over_its_whole_folder_that_cannot_configure():
    roles = lifted([]).jcasc()["jenkins"]["authorizationStrategy"]["roleBased"]["roles"]
    assert roles == {
        "items": [
            {
                "name": "varroa-tenant-payments",
                "pattern": "payments(/.*)?",
                "permissions": ["Job/Read", "Job/Discover", "Job/Build", "Job/Cancel", "Job/Workspace"],
                "entries": [{"group": "payments-group"}, {"user": "svc-payments"}],
            }
        ]
    }


def test_a_subject_reaches_jenkins_as_text():
    subjects = [{"kind": "Group", "name": "${readFile:/x} ^${a${b}} '\""}]
    result = Offline(CELL, {"t.yaml": team("payments", subjects=subjects, pipelines=pipelines("payments"))})
    [role] = result.jcasc()["jenkins"]["authorizationStrategy"]["roleBased"]["roles"]["items"]
    assert role["entries"][0] == {"group": "^${readFile:/x} ^^${a^${b}} '\""}


def test_a_cell_with_no_tenant_has_an_explicit_empty_list_of_clouds():
    result = Offline(CELL, {"s.yaml": settings(jenkinsAdmins=[{"kind": "Group", "name": "ops"}])})
    [config_map] = result.objects
    base = yaml.safe_load(config_map["data"]["varroa-base.yaml"])
    assert base["jenkins"]["clouds"] == []
    assert base["configuration-as-code"] == {"unknown": "warn", "deprecated": "warn"}
    admins = base["jenkins"]["authorizationStrategy"]["roleBased"]["roles"]["global"][0]
    assert (admins["permissions"], admins["entries"]) == (["Overall/Administer"], [{"group": "ops"}])


def merge_as_jcasc(one, other, path=""):
    if isinstance(one, list) and isinstance(other, list):
        return one + other
    assert isinstance(one, dict), f"two files set {path}"
    return one | {k: merge_as_jcasc(one[k], v, f"{path}.{k}") if k in one else v for k, v in other.items()}


def test_the_files_of_a_cell_merge_with_the_chart_values_without_a_conflict():
    values = yaml.safe_load((ROOT / "manifests/jenkins/values.yaml").read_text())
    files = [
        text for each in lifted([], tenant("search")).of_kind("ConfigMap") for text in each["data"].values()
    ]
    merged = reduce(
        merge_as_jcasc,
        map(yaml.safe_load, [*values["controller"]["JCasC"]["configScripts"].values(), *files]),
    )
    assert [cloud["kubernetes"]["name"] for cloud in merged["jenkins"]["clouds"]] == ["payments", "search"]
    assert list(merged["jenkins"]["authorizationStrategy"]) == ["roleBased"]
    assert (values["controller"]["JCasC"]["defaultConfig"], values["rbac"]["create"]) == (False, False)
    assert {"name": "RESOURCE", "value": "both"} in values["controller"]["sidecars"]["configAutoReload"][
        "env"
    ]


def test_every_member_cell_active_or_standby_gets_the_same_templates():
    cells = {f"cells/lts-{n}.yaml": cell(f"lts-{n}") for n in range(1, 5)}
    result = Offline(cells, tenant(members=2, standby=1))
    first, *others = (cloud_of(result.jcasc(cell=f"lts-{n}"))["templates"] for n in (1, 2, 3))
    assert others == [first, first]
    assert len(result.of_kind("ConfigMap")) == 3 + 4


def test_namespaces_and_bindings_wait_for_neither_bundle_nor_cell():
    result = Offline({"t.yaml": tenant()["teams/payments.yaml"]})
    assert result.object("Namespace", "team-payments")
    assert result.object("RoleBinding", "team-payments")
    assert result.of_kind("ConfigMap") == []
