"""Rollbacks, restores, and others who write to our objects."""

import base64
import gzip
import json

import pytest

from tests.support.api import key_of
from tests.support.platform import GENERATED, OURS
from tests.support.repos import CELL, cell, dump, pipelines, settings, shared_cloud, team, template, tenant
from tests.support.rivals import mutating_webhook, repeatedly
from tests.support.waiting import eventually

TEAM_LABEL = "varroa.dev/team-name"


def test_a_label_that_kubectl_applies_to_a_teams_namespace_stays_and_the_teams_name_leaves_with_it(platform):
    def labels():
        return platform.api.get("namespaces", "meshed")["metadata"]["labels"]

    platform.push({"t.yaml": team("a", namespaces=["team-a", "meshed"])})
    metadata = {"name": "meshed", "labels": {"istio-injection": "enabled", TEAM_LABEL: "edited"}}
    platform.apply(dump({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    eventually(lambda: labels().get(TEAM_LABEL) == "a")
    assert labels()["istio-injection"] == "enabled"
    before = labels()
    platform.push({"t.yaml": team("a")})
    assert labels() == {key: value for key, value in before.items() if key != TEAM_LABEL}


def store(platform, edit):
    [stored] = platform.api.list("configmaps", "varroa-system", "varroa.dev/bundle-content")
    packed = edit(json.loads(gzip.decompress(base64.b64decode(stored["binaryData"]["content.json.gz"]))))
    data = {"content.json.gz": base64.b64encode(packed).decode()}
    platform.api.patch("configmaps", key_of(stored), {"binaryData": data})


def test_content_of_a_later_release_is_used_and_damaged_content_removes_no_template(platform):
    def later(content):
        content["entries"][0] |= {"later": 1, "value": content["entries"][0]["value"] | {"name": "renamed"}}
        content["findings"] = [{"code": "FromTheFuture", "message": "words", "later": 1}]
        return gzip.compress(json.dumps(content).encode())

    platform.push(CELL, tenant())
    platform.cli("pause")
    eventually(lambda: platform.config_repo().is_current)
    store(platform, later)
    eventually(lambda: platform.team("payments").warnings == ["FromTheFuture"])
    assert platform.images() == {"payments-renamed": "busybox"}

    store(platform, lambda content: b"damaged")
    eventually(lambda: platform.team("payments").reason == "ContentUnreadable")
    assert platform.images() == {"payments-renamed": "busybox"}
    platform.cli("resume")
    eventually(
        lambda: platform.images() == {"payments-golang": "busybox"} and platform.team("payments").is_ready
    )


def test_damaged_content_removes_no_template_from_a_shared_cloud(platform):
    item = {"catalog/pod-templates/tools.yaml": dump([template("tools")])}
    platform.push(CELL, item, {"c.yaml": shared_cloud("c", templates=[{"itemRef": {"name": "tools"}}])})
    offer = eventually(
        lambda: (found := platform.seen("sharedclouds", "c")).is_ready and found.status["offer"]
    )
    platform.api.patch("configrepos", "default", {"spec": {"suspend": True}})
    eventually(lambda: platform.config_repo().is_current)
    store(platform, lambda content: b"damaged")
    eventually(lambda: platform.seen("sharedclouds", "c").reason == "ContentUnreadable")
    assert (platform.seen("sharedclouds", "c").status["offer"], len(offer["templates"])) == (offer, 1)


def test_both_servers_take_a_status_with_nested_fields_of_a_later_release(platform):
    def with_later_field():
        status = platform.team("payments").status
        lists = {key: [each | {"later": "x"} for each in status[key]] for key in ("placement", "conditions")}
        return "later" in str(platform.api.patch("teams", "payments", {"status": lists}, "/status")["status"])

    platform.push(CELL, tenant())
    platform.controller.stop()
    status = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties"
    patch = [
        {"op": "add", "path": f"{status}/{key}/items/properties/later", "value": {"type": "string"}}
        for key in ("placement", "conditions")
    ]
    platform.kubectl("patch", "crd", "teams.varroa.dev", "--type=json", "-p", json.dumps(patch))
    try:
        eventually(with_later_field)
        assert "is held by" in platform.apply(team("rival", namespaces=["team-payments"]), ok=False).stderr
        platform.start_controller()
        platform.push({"t.yaml": team("next")})
        assert (platform.team("payments").seats, platform.team("next").is_ready) == (["lts-1 active"], True)
    finally:
        platform.product.install()


def test_tenants_keep_their_cells_through_a_restore_with_new_uids_no_status_and_no_owners(platform):
    cells = {f"{name}.yaml": cell(name) for name in ("c1", "c2", "c3")}
    # They arrive in another order than that of their names, in which a fresh start would place them.
    for name in "cba":
        platform.push(
            cells, {f"{name}.yaml": team(name, pipelines=pipelines(name, standby=int(name == "a")))}
        )
    seats = {name: platform.team(name).seats for name in "abc"}
    assert seats == {"a": ["c3 active", "c1 standby"], "b": ["c2 active"], "c": ["c1 active"]}

    platform.controller.stop()
    backup = [
        (kind, obj)
        for kind in (*GENERATED, "cells", "teams")
        for obj in platform.api.list(kind, selector=OURS)
    ]
    for kind, obj in backup:
        platform.api.call("PATCH", kind, key_of(obj), {"metadata": {"finalizers": None}})
        platform.api.delete(kind, key_of(obj))
    # As Velero does. One Team is missing from the backup, and comes from git.
    for kind, obj in backup:
        if (kind, key_of(obj)) != ("teams", "b"):
            kept = {
                key: obj["metadata"].get(key)
                for key in ("name", "namespace", "labels", "annotations", "finalizers")
            }
            metadata = {key: value for key, value in kept.items() if value}
            platform.api.create(
                kind, {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}
            )
            platform.api.patch(
                kind, key_of(obj), {"metadata": {"managedFields": obj["metadata"]["managedFields"]}}
            )
    platform.start_controller()
    assert platform.sync().is_ready
    assert {name: (platform.team(name).seats, platform.team(name).is_ready) for name in "abc"} == {
        name: (each, True) for name, each in seats.items()
    }


def reset_label(platform):
    label = {"metadata": {"labels": {"app.kubernetes.io/managed-by": "theirs"}}}
    return repeatedly(
        lambda: platform.api.patch(
            "rolebindings", "team-payments/team-payments", label, "?fieldManager=labeller"
        )
    )


def delete_binding(platform):
    return repeatedly(lambda: platform.api.delete("rolebindings", "team-payments/team-payments"))


@pytest.mark.parametrize(
    ("rival", "who"),
    [
        (mutating_webhook, "a mutating admission webhook"),
        (reset_label, '"labeller"'),
        (delete_binding, "deletes it"),
    ],
)
def test_a_rival_gets_few_writes_and_is_named_in_status(platform, rival, who):
    platform.push(CELL, tenant())
    with rival(platform):
        mark = len(platform.audit())
        platform.api.delete("secrets", "jenkins/varroa-tenant-payments.lts-1")
        eventually(lambda: platform.team("payments").reason == "ObjectContested")
        assert who in platform.team("payments").message
        platform.push({"t.yaml": team("bystander")})
        assert platform.team("bystander").is_ready
        assert (
            len([each for each in platform.writes(mark) if "payments" in each and "token" not in each]) < 40
        )
    eventually(lambda: platform.team("payments").is_ready)


def test_a_shared_cloud_that_is_deleted_with_cascade_orphan_leaves_its_objects(platform):
    def objects():
        found = (obj for kind in GENERATED for obj in platform.api.list(kind, selector=OURS))
        return {
            obj["metadata"]["uid"]: obj["metadata"] for obj in found if key_of(obj).startswith("shared-kept/")
        }

    platform.push(CELL)
    platform.apply(shared_cloud("kept", online=False))
    eventually(lambda: platform.seen("sharedclouds", "kept").is_ready)
    platform.sync()
    before = eventually(objects)
    platform.kubectl("delete", "sharedcloud", "kept", "--cascade=orphan")
    platform.sync()
    assert objects().keys() == before.keys()
    assert not [each for each in objects().values() if "ownerReferences" in each]


def test_explain_on_a_cluster_refuses_a_team_that_is_in_conflict_with_the_settings(platform):
    platform.push(CELL, tenant())
    platform.cli("explain", "retention", "payments", "api")
    platform.push({"s.yaml": settings(protectedNamespaces=["team-payments"])})
    assert (
        '"team-payments" is protected'
        in platform.cli("explain", "retention", "payments", "api", code=1).stderr
    )
