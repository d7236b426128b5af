import json

import pytest
import yaml

from gitops.model.snapshot import SUBMODULE, SYMLINK
from tests.support.repos import CELL, Offline, bundle, dump, manifest, team, tenant


def test_manifests_are_found_in_every_form_and_at_any_depth():
    listed = dump(
        {"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(team(name)) for name in "de"]}
    )
    as_json = json.dumps(yaml.safe_load(team("c", displayName="\U0001f41d")), indent="\t")
    result = Offline(
        {"a.yaml": f"---\n{team('a')}---\n---\n{team('b')}", "x/y/z/c.json": as_json, "l.yml": listed}
    )
    assert (result.preview.teams, result.codes) == (list("abcde"), [])
    assert result.preview.assessments["c"].team.spec.display_name == "\U0001f41d"


def test_a_fault_inside_a_list_has_its_own_line():
    items = [yaml.safe_load(team("a")), yaml.safe_load(team("b", roleRef="x"))]
    text = dump({"apiVersion": "v1", "kind": "List", "items": items})
    assert Offline({"l.yaml": text}).only("UnknownRole").line == text.splitlines().index("    roleRef: x") + 1


def test_other_files_are_not_manifests():
    files = {
        "renovate.json": '{"extends": []}',
        "notes.yaml": "# nothing yet",
        "playbook.yaml": "- hosts: all",
        "teams/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
        "catalog/anything.yaml": "kind: Secret",
        "bundles/x/bundle.yaml": "apiVersion: 1",
        "bundles/x/deep/pod.yaml": "kind: Pod",
    }
    assert Offline(files).codes == []


def test_a_jenkins_yaml_that_no_input_names_may_be_a_manifest():
    assert len(Offline({"cells/jenkins.yaml": CELL["cells/lts-1.yaml"]}).of_kind("ConfigMap")) == 1


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        ("spec: [oops", "SyntaxError", 1),
        (team("a").replace("  name: a", "\tname: a"), "SyntaxError", 4),
        ("kind: Team\nname: 'open\nspec: 1\nmore: 2\n", "SyntaxError", 2),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> main\n", "SyntaxError", 2),
        (b"a: 1\nb: caf\xe9", "SyntaxError", 2),
        ("a: 1\nb: \x00", "SyntaxError", 2),
        ("a: &x [*x]", "SyntaxError", 1),
        ("a: {{ .Values.a }}", "SyntaxError", 1),
        ("", "FileEmpty", 1),
        (" \n---\n", "FileEmpty", 1),
        (team("a").replace("kind: Team", "kind: Taem"), "UnknownKind", 2),
        (team("a").replace("v1alpha1", "v2"), "UnknownKind", 1),
        (team("a").replace("kind: Team\n", ""), "FieldRequired", 1),
        (team("a").replace("  name: a\n", "  labels: {}\n", 1), "FieldRequired", 3),
        (team("a").replace("  name: a\n", "  name: 5\n", 1), "WrongType", 4),
        ("apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}", "UnknownKind", 2),
        (manifest("ConfigRepo", "default", url="/x"), "UnknownKind", 2),
        (bundle("a").replace("  namespace: team-a\n", ""), "FieldRequired", 3),
        (team("a") + "---\npipelines: {}", "FieldRequired", 13),
        (SYMLINK, "FileRefused", 1),
        (SUBMODULE, "FileRefused", 1),
    ],
)
def test_a_file_that_cannot_be_understood_is_never_taken_for_absent(content, code, line):
    result = Offline({"bad.yaml": content, "good.yaml": team("good")})
    [fault] = result.repository.unreadable
    assert (fault.code, fault.severity, fault.place) == (code, "error", f"bad.yaml:{line}")
    assert "good" in result.preview.team_objects
    assert "hunter2" not in result.as_json()


@pytest.mark.parametrize(
    "line",
    ["a: MARKER: b", "a: *MARKER", "a: !MARKER! b", "a: [b:c, !MARKER! d]", 'a: "\\MARKER"', "%MARKER"],
)
def test_a_syntax_error_quotes_nothing_from_the_file(line):
    result = Offline({"bad.yaml": line})
    assert result.codes == ["SyntaxError"]
    assert "ARKER" not in result.as_json()


def test_a_manifest_named_bundle_yaml_is_reported_and_does_not_hide_its_folder_silently():
    result = Offline({"teams/a/team.yaml": team("a"), "teams/a/bundle.yaml": bundle("a")})
    assert [fault.place for fault in result.repository.unreadable] == ["teams/a/bundle.yaml:2"]


def test_an_object_defined_twice_is_blocked_and_both_places_are_named():
    result = Offline({"a.yaml": team("a"), "copy.yaml": team("a")})
    assert [(d.code, d.place) for d in result.diagnostics] == [
        ("DuplicateObject", "a.yaml:4"),
        ("DuplicateObject", "copy.yaml:4"),
    ]
    assert result.objects == []


def test_an_objects_identity_is_not_its_path():
    files = tenant()
    moved = files | {"teams/payments.yaml": None, "elsewhere/p.yml": files["teams/payments.yaml"]}
    assert Offline(CELL, moved).objects == Offline(CELL, files).objects
