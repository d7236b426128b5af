from functools import reduce

import pytest
import yaml

from gitops.features.clouds.offers import serving
from gitops.model.shared_cloud import SharedCloud
from gitops.rules import validation
from tests.support.repos import CELL, Offline, cell, dump, shared_cloud, team, template, tenant

# The layout that the specification of shared clouds works through.
CLOUDS = {"c1": "F1", "c2": "F2", "c3": ""}
CELLS = {"m1": "F1/F3", "m2": "F1", "m3": "F2", "m4": ""}
ORDERS = {"m1": ["c1", "c3"], "m2": ["c1", "c3"], "m3": ["c2", "c3"], "m4": ["c3"]}
EXAMPLE = {f"{name}.yaml": shared_cloud(name, folder=folder) for name, folder in CLOUDS.items()}
EXAMPLE |= {f"{name}.yaml": cell(name, folder=folder) for name, folder in CELLS.items()}


def clouds_in(config_map, key="varroa-shared-clouds.yaml"):
    text = config_map["data"].get(key, "jenkins: {clouds: []}")
    return {
        each["kubernetes"]["name"]: each["kubernetes"] for each in yaml.safe_load(text)["jenkins"]["clouds"]
    }


def given_to(result, name="lts-1"):
    return clouds_in(result.object("ConfigMap", f"varroa-shared-clouds.{name}"))


def test_a_cell_gets_the_clouds_of_its_folder_and_of_each_above_nearest_first():
    result = Offline(
        EXAMPLE, {"m5.yaml": cell("m5", folder="F10"), "off.yaml": shared_cloud("off", online=False)}
    )
    assert {name: list(given_to(result, name)) for name in [*CELLS, "m5"]} == ORDERS | {"m5": ["c3"]}
    assert result.codes == []
    assert (
        result.object("ConfigMap", "varroa-shared-clouds.m1")["metadata"]["labels"]["varroa.dev/cell"] == "m1"
    )


def test_the_nearest_cloud_with_the_label_and_room_serves():
    result = Offline(EXAMPLE, {"c3.yaml": shared_cloud("c3", templates=[template("linux"), template("gpu")])})
    facts, [m1] = result.preview.facts, [each for each in result.preview.facts.cells if each.name == "m1"]

    def server(label, **leases):
        clouds = {
            name: each.model_copy(update={"leases": leases.get(name, 0)})
            for name, each in facts.cloud_statuses.items()
        }
        return serving(m1, None, label, None, clouds).cloud

    assert [server("linux"), server("gpu"), server("mac")] == ["c1", "c3", None]
    assert [server("linux", c1=2), server("linux", c1=2, c3=2)] == ["c3", "c1"]


def test_templates_are_checked_as_a_tenants_are_and_are_one_shot():
    written = template(
        "linux", idleMinutes=30, IdleMinutesStr="9", PodRetention="always", namespace="kube-system"
    )
    written |= {"label": "linux varroa-tenant-payments", "serviceAccount": "root"}
    written["containers"][0]["resourceLimitCpu"] = 0.5
    templates = [
        {"itemRef": {"name": "go", "variables": {"tag": "1.24"}}},
        written,
        template("bad", yaml="${HOME}"),
        {"name": "x", "volumes": 3},
    ]
    catalog = {"catalog/pod-templates/go.yaml": dump([template("go", "go:${tag}")])}
    result = Offline(CELL, catalog, {"c.yaml": shared_cloud("c", templates=templates)})
    linux, go = given_to(result)["c"]["templates"]
    assert {key: value for key, value in linux.items() if key != "id"} == {
        "name": "c-linux",
        "label": "linux",
        "namespace": "shared-c",
        "serviceAccount": "varroa-shared-agent",
        "idleMinutes": 0,
        "podRetention": "never",
        "containers": [{"name": "main", "image": "busybox", "resourceLimitCpu": "0.5"}],
    }
    assert (go["containers"][0]["image"], go["idleMinutes"]) == ("go:1.24", 0)
    assert [(each.code, each.file, each.field) for each in result.diagnostics] == [
        ("PodTemplateSkipped", "c.yaml", f"spec.templates[{index}]") for index in (2, 3)
    ]


def test_what_is_injected_is_merged_in_and_wins():
    def pairs(**values):
        return [{"key": key, "value": value} for key, value in values.items()]

    own = template("linux", EnvVars=[{"envVar": each} for each in pairs(PROXY="own", KEPT="1")])
    own["containers"][0]["envVars"] = [
        {"secretEnvVar": {"key": "PROXY", "secretName": "s", "secretKey": "k"}}
    ]
    tools = [{"key": "a.B@jdk", "home": "/own"}, {"key": "a.B@other", "home": "/kept"}]
    own["nodeProperties"] = [
        {"toolLocation": {"locations": tools}},
        {"envVars": {"env": pairs(PROXY="own", N="2")}},
    ]
    inject = {"env": {"PROXY": "ours"}, "toolLocations": [{"key": "a.B@jdk", "home": "/ours"}]}
    [merged] = given_to(Offline(CELL, {"c.yaml": shared_cloud("c", templates=[own], inject=inject)}))["c"][
        "templates"
    ]
    assert merged["envVars"] == [{"envVar": each} for each in pairs(KEPT="1", PROXY="ours")]
    assert ("EnvVars" in merged, "envVars" in merged["containers"][0]) == (False, False)
    assert merged["nodeProperties"] == [
        {"envVars": {"env": pairs(N="2", PROXY="ours")}},
        {"toolLocation": {"locations": [tools[1], *inject["toolLocations"]]}},
    ]


def test_a_cloud_for_listed_teams_is_permitted_to_their_folders_alone():
    private = {"own.yaml": cell("own", "team-search", profile="private")}
    result = Offline(
        CELL, private, tenant(), tenant("search"), {"c.yaml": shared_cloud("c", teams=["payments"])}
    )
    assert given_to(result)["c"]["usageRestricted"] is True
    assert result.folder()["clouds"] == ["payments", "c"]
    assert result.folder("search")["clouds"] == ["search"]
    assert [
        each["metadata"]["name"]
        for each in result.of_kind("Role")
        if each["metadata"]["namespace"] == "shared-c"
    ] == ["varroa-cell.jenkins.lts-1"]


def test_the_farthest_clouds_are_left_out_when_a_cells_file_would_be_too_large():
    large = [template("linux", yaml="#" * 190_000)]
    result = Offline(CELL, {f"{n}.yaml": shared_cloud(f"c{n}", templates=large) for n in range(6)})
    assert (list(given_to(result)), result.errors) == (
        [f"c{n}" for n in range(5)],
        [("OutputTooLarge", "spec.folder")],
    )


def test_a_label_like_a_tenants_is_warned_of_and_a_refused_value_is_not_quoted():
    like = shared_cloud("c", templates=[template("payments-golang")])
    assert Offline(CELL, tenant(), {"c.yaml": like}).codes == ["LabelCollision"]
    assert (
        "hunter2" not in Offline({"c.yaml": shared_cloud("c", inject={"env": {"A": "hunter2${"}})}).as_json()
    )


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"c.yaml": shared_cloud("c", folder="/F1")}, ("InvalidValue", "spec.folder")),
        ({"c.yaml": shared_cloud("c", capacity=None)}, ("FieldRequired", "spec.capacity")),
        ({"c.yaml": shared_cloud("c", namespace="jenkins")}, ("NamespaceProtected", "spec.namespace")),
        ({"d.yaml": shared_cloud("d", namespace="shared-c")}, ("NamespaceClaimed", "spec.namespace")),
        ({"t.yaml": team("t", namespaces=["shared-c"])}, ("NamespaceProtected", "spec.namespaces[0]")),
        (CELL | tenant("c"), ("NameReserved", "metadata.name")),
        (
            {"c.yaml": shared_cloud("c", inject={"env": {"A": "${readFile:/x}"}})},
            ("InvalidValue", "spec.inject.env.A"),
        ),
        (
            {"c.yaml": shared_cloud("c", inject={"toolLocations": [{"key": "jdk", "home": "/x"}]})},
            ("InvalidValue", "spec.inject.toolLocations[0].key"),
        ),
        (
            {"c.yaml": shared_cloud("c", templates=[{"itemRef": "go"}])},
            ("WrongType", "spec.templates[0].itemRef"),
        ),
        (
            {"c.yaml": shared_cloud("c", templates=[{"itemRef": {"name": "go"}}])},
            ("BundleInputNotFound", "spec.templates[0].itemRef.name"),
        ),
    ],
)
def test_a_bad_cloud_or_a_claim_on_its_place_is_an_error(files, error):
    assert Offline({"c.yaml": shared_cloud("c")}, files).errors == [error]


def test_a_template_from_kubectl_is_held_to_the_nesting_limit_of_files():
    deep = reduce(lambda inner, _: {"a": [inner]}, range(30), {})
    cloud = yaml.safe_load(shared_cloud("c", templates=[template("linux", extra=deep)]))
    [fault] = validation.read(SharedCloud, cloud)[1]
    assert (fault.code, fault.field) == ("LimitExceeded", "spec.templates[0]")
