import yaml

from tests.cli.test_offline_commands import run

OBJECTS = list(yaml.safe_load_all(run("install", "--print").stdout))
RULES = [rule for obj in OBJECTS for rule in obj.get("rules", [])]


def test_no_right_is_a_wildcard_and_roles_are_bound_by_name():
    assert not [
        rule for rule in RULES if "*" in str(rule) or {"escalate", "impersonate"} & set(rule["verbs"])
    ]
    assert [rule["resourceNames"] for rule in RULES if "bind" in rule["verbs"]] == [["view", "edit", "admin"]]


def test_each_server_has_two_replicas_its_own_account_probes_requests_a_service_and_a_budget():
    names = {(obj["kind"], obj["metadata"]["name"]) for obj in OBJECTS}
    deployments = [obj for obj in OBJECTS if obj["kind"] == "Deployment"]
    assert [each["spec"]["replicas"] for each in deployments] == [2, 2]
    for deployment in deployments:
        name, pod = deployment["metadata"]["name"], deployment["spec"]["template"]["spec"]
        assert {(kind, name) for kind in ("ServiceAccount", "Service", "PodDisruptionBudget")} <= names
        assert pod["serviceAccountName"] == name
        assert {"livenessProbe", "readinessProbe", "resources"} <= pod["containers"][0].keys()
