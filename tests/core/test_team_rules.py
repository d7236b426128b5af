import pytest
import yaml

from gitops.cluster.snapshot import ClusterSnapshot
from tests.support.repos import CELL, Offline, bundle, cell, manifest, pipelines, settings, team
from tests.support.team_cases import ACCEPTED, REFUSED


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_valid_team_is_accepted(case):
    assert Offline(CELL, {"team.yaml": ACCEPTED[case]}).errors == []


@pytest.mark.parametrize("case", REFUSED)
def test_an_invalid_team_is_refused_and_renders_nothing(case):
    text, expected = REFUSED[case]
    result = Offline({"team.yaml": text})
    assert sorted(result.errors) == sorted(expected)
    assert result.objects == []


def test_the_settings_of_a_tenant_have_their_defaults():
    result = Offline({"team.yaml": manifest("Team", "a", namespaces=["team-a"], pipelines=pipelines("a"))})
    spec = result.preview.assessments["a"].team.spec.to_json()
    assert (spec["roleRef"], spec["provisionNamespaces"]) == ("developer", False)
    assert spec["pipelines"] == pipelines("a") | {
        "members": 1,
        "standby": 0,
        "rehydrateBuilds": 10,
        "rehydrateDeadline": "30m",
        "interruptedRetry": "manual",
        "concurrency": "allow",
        "cronBackstop": True,
        "cronCatchUp": "one",
        "cronGrace": "5m",
        "concurrencyLimits": [],
        "exports": [],
        "runners": [],
    }


def test_faults_of_structure_and_of_value_come_together_each_on_its_line():
    text = """\
apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: payments
spec:
  displayName: no
  namespaces: [team-payments]
  roleRfe: admin
  pipelines:
    agentNamespace: team-paymnets
    members: "2"
"""
    found = [(d.line, d.code, d.field, d.team) for d in Offline({"t.yaml": text}).diagnostics]
    assert found == [
        (6, "WrongType", "spec.displayName", "payments"),
        (8, "UnknownField", "spec.roleRfe", "payments"),
        (9, "FieldRequired", "spec.pipelines.profile", "payments"),
        (10, "NamespaceNotListed", "spec.pipelines.agentNamespace", "payments"),
        (11, "WrongType", "spec.pipelines.members", "payments"),
    ]


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ({"roleRfe": "admin"}, '"roleRef"'),
        ({"role_ref": "admin"}, '"roleRef"'),
        ({"roleRef": "veiwer"}, '"viewer"'),
        ({"namespaces": ["Team_A"]}, '"team-a"'),
        ({"subjects": [{"kind": "group", "name": "g"}]}, '"Group"'),
        ({"subjects": [{"kind": "Group", "name": "g", "knid": "x"}]}, '"kind"'),
    ],
)
def test_a_near_miss_gets_a_suggestion(spec, hint):
    [fault] = Offline({"t.yaml": team("a", **spec)}).diagnostics
    assert fault.hint == f"did you mean {hint}?"


def test_a_field_of_the_wrong_type_is_not_also_reported_as_missing():
    assert Offline({"t.yaml": team("a", namespaces="team-a")}).errors == [("WrongType", "spec.namespaces")]


def test_a_bad_team_blocks_only_itself():
    result = Offline({"a.yaml": team("a", roleRef="x") + "---\n" + team("b")})
    assert list(result.preview.team_objects) == ["b"]


def test_offline_both_claimants_of_a_namespace_get_the_error():
    result = Offline({"a.yaml": team("a", namespaces=["x"]), "b.yaml": team("b", namespaces=["x"])})
    assert [(d.code, d.team) for d in result.diagnostics] == [
        ("NamespaceClaimed", "a"),
        ("NamespaceClaimed", "b"),
    ]


def test_the_present_holder_of_a_namespace_keeps_it():
    files = {"a.yaml": team("a", namespaces=["x"]), "b.yaml": team("b", namespaces=["x"])}
    fault = Offline(files, present=ClusterSnapshot(holders={"x": "b"})).only("NamespaceClaimed")
    assert (fault.team, fault.message) == ("a", '"x" is held by Team "b"')


def test_what_a_team_lacks_is_only_a_warning():
    spec = {"namespaces": ["team-a"], "pipelines": pipelines("a", composedBundleRef={"name": "nope"})}
    result = Offline({"t.yaml": manifest("Team", "a", **spec)})
    assert sorted(result.codes) == ["AwaitingCell", "BundleMissing", "NamespaceMissing"]
    assert result.errors == []


def test_settings_that_have_no_effect_get_a_warning():
    rules = [("release/**", "30d"), ("release/*/nightly", "7d"), ("release", "7d"), ("pr-*", "91d")]
    retention = {"jobs": [{"job": job, "runs": runs} for job, runs in rules]}
    spec = pipelines("a", retention=retention, exports=[{"job": "x", "callers": ["a", "nobody"]}])
    result = Offline(
        CELL, {"t.yaml": team("a", pipelines=spec), "s.yaml": settings(retention={"runs": "90d"})}
    )
    assert [(d.code, d.field.removeprefix("spec.pipelines.")) for d in result.diagnostics] == [
        ("RetentionShadowed", "retention.jobs[1]"),
        ("RetentionCapped", "retention.jobs[3].runs"),
        ("UnknownCaller", "exports[0].callers[1]"),
    ]


def test_platform_settings_decide_roles_and_protected_namespaces():
    platform = {"s.yaml": settings(roles={"ops": "my-ops"}, protectedNamespaces=["infra-*"])}
    allowed = Offline(platform, {"t.yaml": team("a", roleRef="ops")})
    assert allowed.object("RoleBinding", "team-a")["roleRef"]["name"] == "my-ops"
    refused = Offline(platform, {"t.yaml": team("a", namespaces=["infra-dns", "jenkins", "varroa-system"])})
    assert [code for code, _ in refused.errors] == ["UnknownRole", *["NamespaceProtected"] * 3]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (cell(namespace="elsewhere"), ("NamespaceNotDeployable", "metadata.namespace")),
        (cell(profile=""), ("FieldRequired", "spec.profile")),
        (cell(jenkinsUrl="jenkins:8080"), ("InvalidValue", "spec.jenkinsUrl")),
        (cell(jenkinsUrl="http://j/${readFile:/x}"), ("InvalidValue", "spec.jenkinsUrl")),
        (cell(maxTenants=0), ("InvalidValue", "spec.maxTenants")),
        (cell(maxTenants=1001), ("InvalidValue", "spec.maxTenants")),
        (cell(configLabel="varroa.dev/cell"), ("NameReserved", "spec.configLabel")),
        (
            settings(deployableNamespaces=["varroa-system"]),
            ("NamespaceProtected", "spec.deployableNamespaces[0]"),
        ),
        (settings(invalidTemplates="ignore"), ("InvalidValue", "spec.invalidTemplates")),
        (manifest("PlatformSettings", "other"), ("InvalidValue", "metadata.name")),
        (bundle("a", {}), ("ExactlyOneOf", "spec.inputs[0]")),
        (bundle("a", {"gitSource": {"path": "../x"}}), ("InvalidValue", "spec.inputs[0].gitSource.path")),
        (
            bundle("a", {"gitSource": {"revision": "main"}}),
            ("FieldRequired", "spec.inputs[0].gitSource.repoURL"),
        ),
        (bundle("a", {"itemRef": {"name": "../x"}}), ("InvalidValue", "spec.inputs[0].itemRef.name")),
    ],
)
def test_the_other_kinds_have_rules_too(text, fault):
    assert Offline({"x.yaml": text}).errors == [fault]


@pytest.mark.parametrize(
    "url",
    [
        "/etc",
        "file:///etc",
        "http://host/r",
        "ext::sh -c id",
        "-uevil",
        "ssh://-oProxyCommand=id/r",
        "https://u:SECRET@host/r",
    ],
)
def test_a_bundle_may_come_only_over_https_or_ssh_and_its_url_is_never_quoted(url):
    result = Offline({"b.yaml": bundle("a", {"gitSource": {"repoURL": url}})})
    assert result.errors == [("InvalidValue", "spec.inputs[0].gitSource.repoURL")]
    assert url not in result.as_json()


def test_a_bundle_may_come_only_from_allowed_hosts():
    files = {"b.yaml": bundle("a", {"gitSource": {"repoURL": "git@other.example.com:a/ci.git"}})}
    assert Offline(files, present=ClusterSnapshot(config_host="git.example.com")).codes == ["HostNotAllowed"]
    assert Offline(files, present=ClusterSnapshot(config_host="other.example.com")).codes == [
        "NamespaceMissing",
        "BundleNotChecked",
    ]
    assert Offline(files, {"s.yaml": settings(allowedBundleHosts=["git.example.com"])}).codes == [
        "HostNotAllowed"
    ]


def test_a_team_saved_from_the_cluster_is_accepted():
    saved = yaml.safe_load(team("a"))
    saved["metadata"] |= {
        "uid": "x",
        "resourceVersion": "5",
        "creationTimestamp": None,
        "finalizers": ["a/b"],
    }
    assert Offline({"t.yaml": yaml.safe_dump(saved | {"status": {"observedGeneration": 1}})}).codes == []
