"""Who may change what on a Team."""

import json

from tests.support.repos import CELL, pipelines, team
from tests.support.waiting import eventually

TENANT_ADMIN = ("--as=lead", "--as-group=shop-group")
OWNER = {"apiVersion": "v1", "kind": "Namespace", "name": "x", "uid": "00000000-0000-0000-0000-000000000000"}
FORBIDDEN = {
    "spec.pipelines.retention": {"spec": {"pipelines": {"retention": {"runs": "1d"}}}},
    "spec.pipelines.members": {"spec": {"pipelines": {"members": 2}}},
    "spec.pipelines.profile": {"spec": {"pipelines": None}},
    "spec.namespaces": {"spec": {"namespaces": ["team-shop", "more"]}},
    "spec.subjects": {"spec": {"subjects": None}},
    "spec.displayName": {"spec": {"displayName": "new"}},
    "metadata.labels": {"metadata": {"labels": {"a": "b"}}},
    "metadata.finalizers": {"metadata": {"finalizers": None}},
    "metadata.ownerReferences": {"metadata": {"ownerReferences": [OWNER]}},
    "metadata.annotations.varroa.dev/paused": {"metadata": {"annotations": {"varroa.dev/paused": "x"}}},
    "metadata.annotations.varroa.dev/source": {"metadata": {"annotations": {"varroa.dev/source": None}}},
    "the field manager": {"metadata": {"managedFields": [{}]}},
}


def shop(**overrides):
    return team("shop", roleRef="admin", pipelines=pipelines("shop", **overrides))


def patch(platform, change, *flags, name="shop", ok=True):
    return platform.kubectl(
        "patch", "team", name, "--type=merge", "-p", json.dumps(change), *flags, ok=ok
    ).stderr


def test_a_tenant_administrator_may_change_its_own_exports_and_limits(platform):
    platform.apply(shop() + "---\n" + team("other"))
    eventually(lambda: platform.api.can("shop-group", "patch", "teams", group="varroa.dev", name="shop"))
    limits = [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}]
    platform.apply(
        shop(exports=[{"job": "a", "callers": ["other"]}], concurrencyLimits=limits), *TENANT_ADMIN
    )
    assert platform.team("shop")["spec"]["pipelines"]["concurrencyLimits"] == limits
    patch(
        platform,
        {"spec": {"pipelines": {"exports": None}}, "metadata": {"annotations": {"note": "x"}}},
        *TENANT_ADMIN,
    )
    assert "FieldRequired" in patch(
        platform, {"spec": {"pipelines": {"exports": [{"job": "a"}]}}}, *TENANT_ADMIN, ok=False
    )
    assert "forbidden" in patch(
        platform, {"spec": {"displayName": "x"}}, *TENANT_ADMIN, name="other", ok=False
    )
    platform.kubectl("delete", "team", "shop", *TENANT_ADMIN, ok=False)


def test_a_tenant_administrator_may_change_nothing_else_even_with_the_webhook_down(platform):
    platform.push(CELL, {"shop.yaml": shop()})
    platform.webhook.stop()
    for field, change in FORBIDDEN.items():
        refusal = patch(platform, change, *TENANT_ADMIN, ok=False)
        assert "only a platform operator may" in refusal
        assert field in refusal


def test_whoever_holds_operate_may_change_anything(platform):
    platform.push(CELL, {"shop.yaml": shop()})
    platform.kubectl(
        "create", "clusterrolebinding", "operators", "--clusterrole=varroa-operator", "--group=operators"
    )
    eventually(lambda: platform.api.can("operators", "operate", "teams", group="varroa.dev"))
    for change in FORBIDDEN.values():
        assert "only a platform operator" not in patch(
            platform, change, "--as=ops", "--as-group=operators", "--dry-run=server"
        )


def test_the_garbage_collector_is_left_free(platform):
    platform.push(CELL)
    platform.apply(shop() + "---\n" + team("kept", pipelines=pipelines("kept")))
    eventually(lambda: platform.team("shop").is_ready and platform.team("kept").is_ready)
    kept = platform.generated("kept")
    platform.agent_pod("build", "kept")
    platform.kubectl("delete", "team", "shop", "--cascade=foreground")
    platform.kubectl("delete", "team", "kept", "--cascade=orphan")
    assert (platform.generated("shop"), platform.generated("kept"), platform.pod_names) == (
        {},
        kept,
        ["build"],
    )
