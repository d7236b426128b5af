"""Nothing is green without fresh evidence, and the CLI, the API and the metrics say the same."""

import contextlib
import json
import re
import signal

from tests.cluster.test_dashboard import api, request
from tests.support import forked
from tests.support.platform import CONTROLLER_FLAGS, DEVELOPER_TOKEN, metric, scrape
from tests.support.proxy import Tarpit
from tests.support.repos import CELL, cell, dump, jenkins, settings, shared_cloud, team, template, tenant
from tests.support.waiting import eventually

NO_CONTROLLER = "No controller is running"


def agreed(platform, viewer, verdict):
    """What the API says, once the CLI and the metrics say the same."""

    def look():
        page, cli = (
            api(platform.controller, "status", viewer),
            json.loads(platform.product.run("status", "--format", "json").stdout),
        )
        keys = ("verdict", "headline", "stale", "counts")
        assert [page[key] for key in keys] == [cli[key] for key in keys]
        assert (page["verdict"], metric(platform.controller, f'varroa_verdict{{state="{verdict}"}}')) == (
            verdict,
            1,
        )
        return page

    return eventually(look)


def test_with_no_controller_status_says_so_and_a_wait_succeeds_only_for_an_applied_commit(platform, viewer):
    applied = platform.push({"a.yaml": team("a")})
    platform.cli("status", "--wait")
    platform.controller.stop(grace=0)
    platform.repo.commit({"a.yaml": team("a", roleRef="nobody")})
    platform.cli("status", "--wait", "--timeout", "1s", code=1)
    platform.cli("status", "--wait", "--revision", applied)

    # The dead leader's Lease is still there, and so is the status that it wrote.
    platform.start_controller()
    seen = []
    eventually(
        lambda: seen.append(api(platform.controller, "status", viewer)["verdict"]) or seen[-1] == "blocked"
    )
    assert (seen[0], "synced" in seen) == ("unknown", False)

    assert "a.yaml:" in (brief := platform.cli("status", "--wait", code=1).stdout)
    assert len(brief.splitlines()) < 10
    # A wait does not fail on an error that a commit has just mended.
    platform.connect(interval="1h")
    platform.sync()
    platform.repo.commit({"a.yaml": team("a")})
    platform.cli("status", "--wait")
    platform.controller.stop()
    for arguments in ([], ["a"]):
        assert NO_CONTROLLER in platform.cli("status", *arguments).stdout
    assert NO_CONTROLLER in platform.cli("status", "--wait", "--timeout", "1s", code=1).stdout


def test_git_that_never_answers_and_a_frozen_leader_both_end_the_green(platform, viewer):
    platform.controller.stop()
    platform.controller = platform.product.start_controller(
        "--lease", "20s", "--git-timeout", "10m"
    ).wait_until_ready()
    standby = platform.product.start_controller(*CONTROLLER_FLAGS, name="standby")
    try:
        platform.push({"a.yaml": team("a")})
        agreed(platform, viewer, "synced")
        eventually(lambda: api(standby.wait_until_ready(), "status", viewer)["verdict"] == "synced")
        with contextlib.closing(Tarpit()) as tarpit:
            platform.connect(f"https://127.0.0.1:{tarpit.port}/hangs.git")
            assert "git" in agreed(platform, viewer, "unknown")["stale"][0]
            assert metric(platform.controller, "varroa_source_stale") == 1
        platform.connect()
        eventually(lambda: api(standby, "status", viewer)["verdict"] == "synced")
        platform.controller.popen.send_signal(signal.SIGSTOP)
        eventually(lambda: NO_CONTROLLER in request(standby, "/", viewer)[1], seconds=15)
    finally:
        platform.controller.popen.send_signal(signal.SIGCONT)
        standby.stop()
        platform.controller.stop()


def test_a_pause_a_pin_and_a_hold_are_all_told_and_so_is_a_cloud_that_has_not_gone(platform, viewer):
    cloud = {"c.yaml": shared_cloud("c", online=False)}
    platform.push({"a.yaml": team("a")}, cloud)
    platform.api.patch("sharedclouds", "c", {"metadata": {"finalizers": ["example.com/hold"]}})
    platform.push(dict.fromkeys(cloud))
    assert "SharedCloud c" in agreed(platform, viewer, "blocked")["standings"][0]["message"]
    platform.api.patch("sharedclouds", "c", {"metadata": {"finalizers": None}})
    agreed(platform, viewer, "synced")

    # The commit is applied whole, and only the cloud's own status tells that it cannot have its namespace.
    platform.api.ensure_namespace("taken")
    platform.push({"c.yaml": shared_cloud("c", online=False, namespace="taken")})
    assert platform.config_repo().is_ready
    assert list(agreed(platform, viewer, "blocked")["blockedClouds"]) == ["c"]
    assert "SharedCloud c is blocked" in platform.cli("status", "--wait", code=1).stdout
    assert "#cloud-c" in request(platform.controller, "/", viewer)[1]
    platform.push({"c.yaml": None})

    platform.cli("pin", platform.push({"a.yaml": None}))
    platform.sync()
    platform.cli("pause", "--reason", "an incident")
    platform.cli("approve")
    eventually(
        lambda: agreed(platform, viewer, "blocked")["headline"].endswith(
            "paused; pinned; 1 deletion approved"
        )
    )
    for text in (request(platform.controller, "/teams/a", viewer)[1], platform.cli("status", "a").stdout):
        assert ("The sync is paused" in text, "is pinned to" in text) == (True, True)
    for text in (request(platform.controller, "/", viewer)[1], platform.product.run("status").stdout):
        assert [
            word in text for word in ("an incident", "admin", "varroa-gitops resume", "varroa-gitops unpin")
        ] == [True] * 4
        assert ("varroa-gitops approve" in text, "Head of" in text) == (False, False)


def test_an_invalid_document_blocks_its_own_object_and_an_unreadable_file_all_of_its(platform, viewer):
    def states(*documents):
        platform.push({"all.yaml": "\n---\n".join(documents)})
        agreed(platform, viewer, "synced" if documents == (own, bundle, one, two, other) else "blocked")
        found = json.loads(platform.product.run("status", "--format", "json").stdout)
        return [
            each["name"]
            for each in (*found["teams"], *found["cells"], *found["clouds"])
            if each["state"] == "blocked"
        ]

    own, bundle = (tenant()[f"{folder}/payments.yaml"] for folder in ("teams", "composed"))
    one, two, other = cell("one"), cell("two"), team("other")
    platform.repo.commit({path: text for path, text in tenant().items() if path.startswith("bundles/")})
    assert states(own, bundle, one, two, other) == []
    assert states(own, bundle, one, cell("two", maxTenants=0), other) == ["two"]
    platform.cli("status", "payments", "--wait")
    member = api(platform.controller, "status", {"Authorization": f"Bearer {DEVELOPER_TOKEN}"})
    assert (member["verdict"], member["problems"]) == ("synced", [])
    assert states(own, bundle.replace("inputs", "inptus"), one, two, other) == ["payments"]
    assert states(own, bundle, one, two, other.replace("Team", "Taem")) == ["other"]
    assert states(own, bundle, one, two, other, "a: [") == ["other", "payments", "one", "two"]
    platform.push({"all.yaml": "\n---\n".join([own, bundle, one, two, other, *map(shared_cloud, "xy")])})
    assert states(own, bundle, one, two, other, shared_cloud("x")) == ["y"]


def test_a_wait_says_that_it_waits_for_an_approval(platform):
    platform.push({"a.yaml": team("a")})
    platform.push({"a.yaml": None})
    whole = platform.cli("status", "--wait", "--timeout", "1s", code=1)
    assert ("waiting for somebody" in whole.stderr, "varroa-gitops approve" in whole.stdout) == (True, True)
    assert "waits for approval" in platform.cli("status", "a", "--wait", "--timeout", "1s", code=1).stdout
    platform.cli("approve")
    platform.cli("status", "--wait")


def test_a_member_gets_status_and_explanations_of_their_own_team_alone(platform, monkeypatch):
    def as_member(*arguments, code=0):
        result = forked.run(
            *arguments, kubeconfig=platform.plane.write_kubeconfig("developer", DEVELOPER_TOKEN)
        )
        assert result.returncode == code, result.stderr
        return result.stdout + result.stderr

    clouds = {
        "a.yaml": shared_cloud("a-hidden", teams=["hidden"]),
        "b.yaml": shared_cloud("both", teams=["payments", "hidden"]),
        "c.yaml": cell("hidden", profile="other"),
    }
    commit = platform.push(
        CELL, clouds, tenant(), tenant("hidden"), {"s.yaml": settings(retention={"runs": "90d"})}
    )
    assert "VARROA_URL" in as_member("status", "payments", code=2)
    monkeypatch.setenv("VARROA_URL", "http://dashboard.example.com")
    assert "must be https" in as_member("status", "payments", code=2)
    monkeypatch.setenv("VARROA_URL", platform.controller.url)
    assert "Ready" in as_member("status", "payments", "--wait", "--revision", commit)
    assert as_member("explain", "retention", "payments", "api").startswith("90d: ")
    assert as_member("explain", "access", "x", "payments", "api", "--group", "payments-group").startswith(
        "allowed"
    )
    assert as_member("explain", "template", "payments", "go").startswith("not found")
    serves = as_member("explain", "cloud", "lts-1", "linux", "--team", "payments")
    assert (serves.startswith("both, with the template"), "hidden" in serves) == (True, False)
    assert "--team" in as_member("explain", "cloud", "lts-1", "linux", code=2)
    assert "no Cell" in as_member("explain", "cloud", "hidden", "linux", "--team", "payments", code=2)
    for command in ("history", "diff"):
        assert "hint: a Team's member" in as_member(command, "payments", code=2)
    for name in ("hidden", "absent"):
        assert "that you may see" in as_member("status", name, code=2)

    platform.push(
        {"teams/payments.yaml": team("payments", namespaces=["team-hidden"]), "hidden.yaml": "a: ["}
    )
    assert "another Team" in as_member("status", "payments", "--wait", code=1)
    everything = api(
        platform.controller, "teams/payments/objects", {"Authorization": f"Bearer {DEVELOPER_TOKEN}"}
    )
    assert "hidden" not in json.dumps(everything).replace("team-hidden", "")


def test_diff_shows_each_field_that_a_pause_keeps_from_the_cluster(platform, viewer):
    platform.push(CELL, tenant(standby=1), tenant("search"))
    assert platform.cli("diff").stdout.startswith("0 differences")
    platform.cli("pause", "payments")
    eventually(lambda: platform.team("payments").status.get("paused"))
    platform.api.delete("rolebindings", "team-payments/team-payments")
    platform.push(tenant(), {"bundles/payments/jenkins.yaml": jenkins([template("golang", "golang:2")])})
    found = json.loads(platform.cli("diff", "--format", "json", code=1).stdout)["differences"]
    assert [(each["object"], (each["field"] or "")[-24:], each["live"], each["git"]) for each in found] == [
        ("Team payments", "spec.pipelines.standby", 1, 0),
        ("RoleBinding team-payments/team-payments", "", None, True),
        ("ConfigMap jenkins/varroa-tenant-payments.lts-1", "].containers[main].image", "busybox", "golang:2"),
    ]
    assert 'git:     "golang:2"' in platform.cli("diff", "payments", code=1).stdout
    platform.cli("diff", "search")
    eventually(lambda: api(platform.controller, "teams/payments", viewer)["differenceCount"] == 3)
    assert "&#34;golang:2&#34;" in request(platform.controller, "/teams/payments", viewer)[1]
    (platform.repo.folder / "teams/search.yaml").write_text("spec: [")
    broken = platform.cli("diff", "search", "--repo", platform.repo.folder, code=1).stdout
    assert broken.count("teams/search.yaml:1") == 1


def test_a_new_team_that_is_blocked_is_seen_by_the_people_that_it_names_and_no_others(platform):
    def blocked(name, group):
        return {f"{name}.yaml": team(name, roleRef="nobody", subjects=[{"kind": "Group", "name": group}])}

    platform.push({"old.yaml": team("old")})
    platform.push(
        blocked("new", "payments-group"),
        blocked("old", "payments-group"),
        blocked("all", "system:authenticated"),
    )
    member = {"Authorization": f"Bearer {DEVELOPER_TOKEN}"}
    eventually(lambda: [row["name"] for row in api(platform.controller, "teams", member)["teams"]] == ["new"])
    assert "new.yaml" in request(platform.controller, "/teams/new", member)[1]


def test_a_dry_run_shows_what_a_promotion_would_release_and_a_hold_names_the_merge_behind_it(platform):
    first = platform.push({"a.yaml": team("a")})
    platform.connect(trigger="manual")
    platform.sync()
    platform.repo.git("switch", "--create", "change")
    platform.repo.commit({"a.yaml": None, "b.yaml": team("b")})
    platform.repo.git("switch", "main")
    platform.repo.git("merge", "--no-ff", "--message=Merge", "change")
    shown = platform.cli("promote", "--dry-run").stdout
    assert "Team a\n  is only in the cluster\n\nTeam b\n  is only in git" in shown
    assert platform.sync().status["releasedRevision"] == first
    platform.cli("promote")
    assert (
        f"Revert version 3.{platform.repo.git('rev-parse', 'HEAD')[:12]}"
        in platform.cli("status", code=1).stdout
    )


def test_a_release_log_and_a_team_that_a_policy_refuses_are_told_and_status_follows_the_commit(
    platform, viewer
):
    teams = {f"{name}.yaml": team(name) for name in "abc"}
    platform.push(teams)
    rule = {
        "apiGroups": ["", "varroa.dev"],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"],
        "resources": ["configmaps", "teams"],
    }
    parts = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule | {"resourceNames": ["varroa-releases", "b"]}]},
            "validations": [{"expression": "false"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": "no-log", "validationActions": ["Deny"]},
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no-log"}}
    policy = dump(*(head | {"kind": kind, "spec": spec} for kind, spec in parts.items()))

    def is_refused():
        return (
            platform.api.call(
                "PATCH", "configmaps", "varroa-system/varroa-releases", {"data": {"a": "b"}}, "?dryRun=All"
            )[0]
            >= 400
        )

    platform.apply(policy)
    try:
        eventually(is_refused)
        commit = platform.push({"a.yaml": None})
        assert (platform.team_names, platform.config_repo().status["appliedRevision"]) == (["b", "c"], commit)
        standings = eventually(lambda: api(platform.controller, "status", viewer)["standings"])
        assert [each["reason"] for each in standings] == ["NotLogged"]
        platform.push({"b.yaml": team("b", displayName="Refused")})
        [shown] = eventually(lambda: api(platform.controller, "teams/b", viewer)["differences"])
        assert (shown["field"], shown["git"]) == ("spec.displayName", '"Refused"')
    finally:
        platform.kubectl("delete", "-f", "-", stdin=policy)
        eventually(lambda: not is_refused())
    platform.sync()
    eventually(lambda: not platform.config_repo().condition("Logged"))
    eventually(lambda: not api(platform.controller, "teams/b", viewer)["differences"])


def test_a_labelled_secret_that_no_tenant_can_use_is_told_to_those_who_may_know(platform, viewer):
    platform.push({"a.yaml": team("payments")})
    for namespace in ("team-payments", "default"):
        platform.put_secret(
            f"{namespace}/token", {"secret": "x"}, labels={"varroa.dev/tenant-credential": "true"}
        )
    eventually(lambda: platform.team("payments").warnings == ["CredentialSkipped"])
    eventually(lambda: "Secret default/token" in platform.cli("status").stdout)
    standings = eventually(lambda: agreed(platform, viewer, "synced")["standings"])
    assert [each["reason"] for each in standings] == ["StraySecrets"]
    assert (
        api(platform.controller, "status", {"Authorization": f"Bearer {DEVELOPER_TOKEN}"})["standings"] == []
    )
    platform.api.delete("secrets", "default/token")
    eventually(lambda: not platform.config_repo().condition("StraySecrets"))


def test_nothing_is_green_after_an_outage_of_the_api_server_until_git_has_been_judged(platform):
    def verdict():
        return re.search(r'varroa_verdict{state="(\w+)"} 1', scrape(platform.controller))[1]

    platform.controller.stop()
    platform.controller = platform.product.start_controller("--lease", "90s").wait_until_ready()
    try:
        platform.push({"a.yaml": team("a")})
        eventually(lambda: verdict() == "synced")
        platform.plane.stop_api_server()
        try:
            eventually(lambda: verdict() == "unknown")
            platform.repo.commit({"a.yaml": team("a", roleRef="nobody")})
        finally:
            platform.plane.start_api_server()
        seen = []
        eventually(lambda: seen.append(verdict()) or seen[-1] == "blocked", seconds=90)
        assert "synced" not in seen
    finally:
        platform.controller.stop()
        platform.webhook.wait_until_ready()
