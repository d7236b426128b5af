"""A manifest that passes `check` can be stored, and so can the bindings that it makes."""

import json

import pytest

from gitops.model import limits, names
from gitops.rules import validation
from gitops.rules.kinds import KINDS
from tests.support.repos import Offline, team


def users(number):
    return [{"kind": "User", "name": f"user{index}@example.com"} for index in range(number)]


def faults_of(kind, spec, **metadata):
    metadata = {"name": "a", "namespace": "a"} | metadata
    return validation.read(KINDS[kind], {"metadata": metadata, "spec": spec})[1]


def too_large(kind, spec, **metadata):
    return [fault.field for fault in faults_of(kind, spec, **metadata) if fault.code == "LimitExceeded"]


def test_a_team_of_40_000_subjects_is_refused_and_the_others_are_not():
    spec = {"namespaces": ["big"], "subjects": users(40_000)}
    big = {"apiVersion": names.API_VERSION, "kind": "Team", "metadata": {"name": "big"}, "spec": spec}
    result = Offline({"big.json": json.dumps(big), "small.yaml": team("small")})
    fault = result.only("LimitExceeded")
    assert (fault.file, fault.team, fault.is_error) == ("big.json", "big", True)
    assert "1,400 KiB" in fault.message
    assert (list(result.preview.assessments), result.repository.unreadable) == (["small"], [])


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Team", {"displayName": "x" * 1_500_000}),
        ("Team", {"displayName": "田" * 500_000}),
        ("Team", {"displayName": "<" * 250_000}),
        ("Team", {"namespaces": [f"{index:060}" for index in range(12_000)]}),
        ("VarroaRoleBinding", {"subjects": users(40_000)}),
        ("PlatformSettings", {"sshKnownHosts": ["#" * 1_500_000]}),
        ("ComposedBundle", {"variables": {f"{index:0100}": "" for index in range(7000)}}),
    ],
    ids=["text", "UTF-8", "escapes", "again in status", "a grant", "settings", "again in managedFields"],
)
def test_a_manifest_is_measured_as_the_api_server_stores_it(kind, spec):
    assert too_large(kind, spec) == ["spec"]


def test_people_who_fit_in_the_team_but_not_in_its_role_binding_are_refused():
    members = [f"u{index}" for index in range(40_000)]
    assert too_large("Team", {"members": members}) == ["spec.members"]
    assert too_large("Team", {"subjects": [{"kind": "User", "name": n} for n in members]}) == [
        "spec.subjects"
    ]
    assert too_large("Team", {"members": ["one"] * 40_000}) == []


def test_annotations_have_the_api_servers_own_limit():
    assert too_large("Team", {}, annotations={"note": "x" * 250 * 1024}) == []
    assert too_large("Team", {}, annotations={"note": "x" * 256 * 1024}) == ["metadata.annotations"]


def test_what_the_sync_and_the_api_server_add_does_not_change_the_verdict():
    def is_refused(length, spec=(), **metadata):
        return bool(too_large("Team", {"displayName": "x" * length, **dict(spec)}, **metadata))

    most = next(n for n in range(limits.MANIFEST_BYTES, 0, -20) if not is_refused(n))
    most = next(n for n in range(most + 20, 0, -1) if not is_refused(n))
    added = {
        "labels": {names.MANAGED_BY_LABEL: names.PRODUCT},
        "annotations": {names.SOURCE_ANNOTATION: "teams/a.yaml"},
    }
    assert not is_refused(most, {"roleRef": "developer"}, **added)


def test_an_object_that_is_too_large_may_shrink_in_steps():
    first, second = (
        faults_of("Team", {"namespaces": ["a"], "displayName": "x" * size}) for size in (1_500_000, 1_450_000)
    )
    assert [fault.gist for fault in first] == [fault.gist for fault in second] != []


def test_the_faults_of_one_manifest_stop_at_the_cap():
    faults = faults_of("Team", {"namespaces": ["a"], "subjects": [{"kind": "user", "name": "a"}] * 3000})
    assert len(faults) == 1001
    assert "only the first 1,000 findings" in faults[-1].message
