"""Environments, as a Team's developer who may not create a namespace."""

import base64
import json
import stat

import pytest
import yaml

from tests.support import forked
from tests.support.builds import Caller
from tests.support.platform import DEVELOPER_TOKEN
from tests.support.repos import environment, environment_template, team
from tests.support.waiting import eventually

TEAMS = {"payments.yaml": team("payments"), "search.yaml": team("search")}
PER_PROJECT = {"name": "${team}-${project.name}", "labels": {"example.com/first": "${environment.name}"}}


class Developer:
    def __init__(self, platform):
        self.platform, self.kubeconfig = (
            platform,
            platform.plane.write_kubeconfig("developer", DEVELOPER_TOKEN),
        )

    def env(self, *arguments, code=0, team="payments"):
        result = forked.run("env", *arguments, "--team", team, kubeconfig=self.kubeconfig)
        assert result.returncode == code, result.stderr
        return result.stdout + result.stderr

    def apply(self, text, *flags, ok=True):
        return self.platform.apply(text, "--kubeconfig", self.kubeconfig, *flags, ok=ok)

    def start(self, name, **spec):
        # The webhook refuses it until it has heard of the Team and the template.
        eventually(lambda: self.apply(environment(name, **spec)))
        return settled(self.platform, name, "Started").status["namespace"]


@pytest.fixture
def developer(platform):
    platform.push(TEAMS)
    eventually(
        lambda: platform.api.can(
            "payments-group", "create", "environments", "team-payments", group="varroa.dev"
        )
    )
    return Developer(platform)


def settled(platform, name, reason):
    def check():
        seen = platform.seen("environments", f"team-payments/{name}")
        assert (seen.is_current, seen.reason) == (True, reason), seen.status
        return seen

    return eventually(check)


def stop(platform, name, reason="Stopped"):
    platform.api.patch("environments", f"team-payments/{name}", {"spec": {"state": "stopped"}})
    return settled(platform, name, reason)


def delete(platform, name):
    platform.api.delete("environments", f"team-payments/{name}")
    eventually(lambda: not platform.api.get("environments", f"team-payments/{name}"))


def stands(platform, namespace):
    live = platform.api.get("namespaces", namespace)
    return bool(live) and "deletionTimestamp" not in live["metadata"]


def test_a_developer_starts_deploys_is_refused_elsewhere_stops_and_starts_again(
    platform, developer, tmp_path
):
    assert (
        "forbidden"
        in platform.kubectl("--kubeconfig", developer.kubeconfig, "create", "namespace", "x", ok=False).stderr
    )
    config, branch = tmp_path / "kubeconfig", "Feature/Näive_login"
    start = ["start", branch, "--write-kubeconfig", config, "--url", "https://review.example.com/1"]
    output = developer.env(
        *start, "--project-name", "shop", "--project-url", "https://git.example.com/acme/shop"
    )
    [listed] = json.loads(developer.env("list", "--format", "json"))["environments"]
    name, namespace = listed["name"], listed["namespace"]
    assert (listed["displayName"], listed["ready"], namespace in developer.env("list")) == (
        branch,
        True,
        True,
    )

    def deployer(*arguments, ok=True):
        return platform.kubectl("--kubeconfig", config, *arguments, ok=ok)

    deployer("create", "deployment", "shop", "--image=shop")
    assert (
        "baseline"
        in deployer("run", "root", "--image=x", '--overrides={"spec": {"hostPID": true}}', ok=False).stderr
    )
    for refused in (
        ["create", "namespace", "x"],
        *(["-n", other, "get", "secrets"] for other in ("team-payments", "team-search", "varroa-system")),
    ):
        assert "forbidden" in deployer(*refused, ok=False).stderr
    token = yaml.safe_load(config.read_text())["users"][0]["user"]["token"]
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    assert (claims["exp"] - claims["iat"], stat.S_IMODE(config.stat().st_mode), token in output) == (
        3600,
        0o600,
        False,
    )
    assert platform.api.can(
        "payments-group", "create", "rolebindings", namespace, group="rbac.authorization.k8s.io"
    )
    assert not platform.api.can("search-group", "get", "pods", namespace)

    [found] = platform.api.list("namespaces", selector=f"environment.varroa.dev/{name}")
    links = found["metadata"]["annotations"]
    assert (found["metadata"]["name"], links["varroa.dev/environment-name"]) == (namespace, branch)
    assert (links["varroa.dev/environment-url"], links["varroa.dev/project-name"]) == (start[-1], "shop")
    viewer = Caller(platform, {"Authorization": f"Bearer {platform.product.viewer_token()}"})
    assert [each["namespace"] for each in viewer.must("GET", "teams/payments")["environments"]] == [namespace]
    # Nothing ran for it, in Jenkins or as a pod, and asking again changes nothing.
    since = len(platform.audit())
    developer.env(*start)
    assert (platform.pod_names, platform.writes(since)) == ([], [])

    developer.env("stop", branch, "--wait")
    assert platform.api.get("namespaces", namespace) is None
    events = platform.events(platform.seen("environments", f"team-payments/{name}"))
    assert {
        "StartRequested: developer asked to start it",
        "StopRequested: developer asked to stop it",
    } <= set(events)
    assert namespace in developer.env("start", branch, "--wait")
    assert platform.api.get("namespaces", namespace)["metadata"]["uid"] != found["metadata"]["uid"]
    developer.env("stop", branch, "--delete")
    eventually(lambda: not platform.api.list("environments") and not stands(platform, namespace))


def test_a_failure_exits_1_with_its_cause(platform, developer):
    platform.push({"payments.yaml": team("payments", maxEnvironments=1)})
    assert '"typo" is missing' in developer.env("start", "a", "--template", "typo", code=1)
    assert "--in" in developer.env("start", "a", team="search", code=1)
    assert "did not write it" in developer.env(
        "start", "a", "--write-kubeconfig", developer.kubeconfig, code=1
    )
    developer.start("kept", static=True)
    delete(platform, "kept")
    assert "TooManyEnvironments" in developer.env("start", "b", code=1)
    platform.apply(environment("b"), "--server-side", "--field-manager=varroa-gitops")
    settled(platform, "b", "TooManyEnvironments")


def test_expiry_and_deletion_purge_and_a_restart_waits_for_the_old_namespace(platform, developer):
    namespace = developer.start("expiring")
    held = {"metadata": {"name": "held", "namespace": namespace, "finalizers": ["example.com/hold"]}}
    platform.api.create("configmaps", held)
    deleted = developer.start("deleted")
    delete(platform, "deleted")
    developer.apply(environment("expiring", ttl="1s"))
    settled(platform, "expiring", "Stopping")
    assert (stands(platform, namespace), stands(platform, deleted)) == (False, False)

    developer.apply(environment("expiring", ttl="1h"))
    settled(platform, "expiring", "NamespaceTerminating")
    platform.api.patch("configmaps", f"{namespace}/held", {"metadata": {"finalizers": None}})
    revived = settled(platform, "expiring", "Started")
    assert (revived.status["namespace"], stands(platform, namespace)) == (namespace, True)
    assert platform.events(revived).count("StartRequested: developer asked to start it") == 2


def test_what_is_static_or_was_started_under_keep_stays_and_follows_the_team(platform, developer):
    platform.push({"t.yaml": environment_template("keeping", onStop="keep")})
    kept, static = developer.start("a", template="keeping"), developer.start("b", static=True)
    platform.push({"t.yaml": environment_template("keeping", onStop="purge")})
    assert stop(platform, "a").message == f"namespace {kept} is kept"
    stop(platform, "b")
    delete(platform, "b")
    assert (stands(platform, kept), stands(platform, static)) == (True, True)

    platform.push({"payments.yaml": team("payments", subjects=[{"kind": "Group", "name": "heirs"}])})
    eventually(lambda: platform.api.can("heirs", "get", "pods", static))
    assert not platform.api.can("payments-group", "get", "pods", static)
    platform.push({"payments.yaml": None})
    eventually(lambda: not platform.api.list("rolebindings", static))
    assert (stands(platform, kept), stands(platform, static)) == (True, True)


def test_environments_share_a_namespace_which_goes_with_the_last(platform, developer):
    platform.push({"t.yaml": environment_template("default", namespace=PER_PROJECT)})
    assert {developer.start(name, project={"name": "shop"}) for name in ("one", "two")} == {"payments-shop"}

    def labels():
        found = platform.api.get("namespaces", "payments-shop")["metadata"]["labels"]
        return {key: value for key, value in found.items() if key.startswith(("environment.", "example."))}

    both = {f"environment.varroa.dev/{name}": "team-payments" for name in ("one", "two")}
    assert labels() == both | {"example.com/first": "one"}
    stop(platform, "one")
    assert labels() == {"environment.varroa.dev/two": "team-payments", "example.com/first": "two"}
    assert (stands(platform, "payments-shop"), len(platform.api.list("rolebindings", "payments-shop"))) == (
        True,
        2,
    )
    stop(platform, "two", "Stopping")
    assert not stands(platform, "payments-shop")


def test_a_renaming_in_git_or_a_pause_loses_no_namespace_and_a_renamed_team_keeps_it(platform, developer):
    def named(name):
        return {"e.yaml": environment(name, project={"name": "renamed"})}

    platform.push({"t.yaml": environment_template("default", namespace=PER_PROJECT)}, named("before"))
    uid = platform.api.get("namespaces", settled(platform, "before", "Started").status["namespace"])[
        "metadata"
    ]["uid"]
    platform.push(named("after"))
    platform.api.patch("teams", "payments", {"metadata": {"annotations": {"varroa.dev/paused": "incident"}}})
    platform.push({"e.yaml": None})
    assert platform.config_repo().reason == "TeamPaused"
    platform.push(named("after"))
    platform.api.patch("teams", "payments", {"metadata": {"annotations": {"varroa.dev/paused": None}}})
    platform.push({"payments.yaml": team("billing", namespaces=["team-payments"])})
    eventually(lambda: platform.api.can("billing-group", "get", "pods", "payments-renamed"))
    assert settled(platform, "after", "Started").status["team"] == "billing"
    assert (
        stands(platform, "payments-renamed"),
        platform.api.get("namespaces", "payments-renamed")["metadata"]["uid"],
    ) == (True, uid)


def test_a_manifest_that_moves_to_a_namespace_of_the_same_commit_keeps_its_environment(platform, developer):
    def review(namespace):
        return {"e.yaml": environment("review", namespace, project={"name": "moved"})}

    platform.push({"t.yaml": environment_template("default", namespace=PER_PROJECT)}, review("team-payments"))
    name = settled(platform, "review", "Started").status["namespace"]
    uid = platform.api.get("namespaces", name)["metadata"]["uid"]
    platform.push(
        {"payments.yaml": team("payments", namespaces=["team-payments", "brand-new"])}, review("brand-new")
    )
    eventually(
        lambda: [each["metadata"]["namespace"] for each in platform.api.list("environments")] == ["brand-new"]
    )
    assert (stands(platform, name), platform.api.get("namespaces", name)["metadata"]["uid"]) == (True, uid)


def test_a_lax_template_is_no_way_into_a_strict_ones_namespace(platform, developer):
    strict = environment_template("strict", namespace={"name": "${team}-guarded"}, role="viewer")
    platform.push({"s.yaml": strict, "t.yaml": environment_template("default", namespace=PER_PROJECT)})
    developer.start("inside", template="strict")
    for name in ("inside", "outside"):
        refusal = developer.apply(
            environment(name, template="default", project={"name": "guarded"}), ok=False
        )
        assert 'was made from the EnvironmentTemplate "strict"' in refusal.stderr


def test_no_namespace_is_hijacked_at_admission_or_past_it(platform, developer):
    platform.api.ensure_namespace("production")
    platform.push({"t.yaml": environment_template("default", namespace={"name": "${project.name}"})})
    platform.apply(environment("theirs", "team-search", project={"name": "searching"}))
    before = (
        eventually(lambda: platform.api.get("namespaces", "searching")),
        platform.api.get("namespaces", "production"),
    )
    targets = {
        "kube-system": "NamespaceProtected",
        "varroa-system": "NamespaceProtected",
        "team-search": "NamespaceClaimed",
    }
    targets |= {
        "team-payments": "NamespaceClaimed",
        "searching": "NamespaceClaimed",
        "production": "ObjectNotOurs",
    }
    as_git = ("--server-side", "--field-manager=varroa-gitops")
    assert (
        "git owns"
        in developer.apply(environment("x", project={"name": "production"}), *as_git, ok=False).stderr
    )
    for target, code in targets.items():
        body = yaml.safe_load(text := environment(target, project={"name": target}))
        status, refusal = platform.api.call("POST", "environments", "team-payments/", body)
        assert (status, code in refusal["message"]) == (400, True)
        platform.apply(text, *as_git)
        settled(platform, target, code)
        delete(platform, target)
        assert stands(platform, target)
    assert (
        platform.api.get("namespaces", "searching"),
        platform.api.get("namespaces", "production"),
    ) == before
    assert "goes with it" in platform.apply(team("late", namespaces=["searching"]), ok=False).stderr
    assert "is not a Team's" in platform.apply(environment("x", "production"), ok=False).stderr


def test_only_the_very_namespace_that_was_made_is_deleted(platform, developer):
    replaced, taken = developer.start("replaced"), developer.start("taken")
    platform.api.patch("namespaces", taken, {"metadata": {"labels": {"varroa.dev/environments": None}}})
    platform.controller.stop()
    copy = platform.api.get("namespaces", replaced)
    platform.api.delete("namespaces", replaced)
    eventually(lambda: not platform.api.get("namespaces", replaced))
    platform.api.create(
        "namespaces", copy | {"metadata": copy["metadata"] | {"uid": None, "resourceVersion": None}}
    )
    platform.start_controller()
    for name in ("replaced", "taken"):
        settled(platform, name, "ObjectNotOurs")
        delete(platform, name)
    assert (stands(platform, replaced), stands(platform, taken)) == (True, True)

    as_controller = ("--kubeconfig", platform.product.kubeconfigs["controller"])
    mark = (
        "patch",
        "namespace",
        "team-payments",
        "-p",
        '{"metadata": {"labels": {"varroa.dev/environments": "true"}}}',
    )
    for attempt in (("delete", "namespace", "team-payments"), mark):
        assert "may delete only" in platform.kubectl(*as_controller, *attempt, ok=False).stderr


def test_the_registry_secret_follows_its_source_and_a_quota_holds(platform, developer):
    def rotate(password):
        data = {".dockerconfigjson": json.dumps({"auths": {"registry.example.com": {"password": password}}})}
        platform.api.delete("secrets", "varroa-system/pull")
        metadata = {"name": "pull", "namespace": "varroa-system"}
        platform.api.create(
            "secrets", {"metadata": metadata, "type": "kubernetes.io/dockerconfigjson", "stringData": data}
        )

    def copied():
        return base64.b64decode(
            platform.seen("secrets", f"{namespace}/registry")["data"][".dockerconfigjson"]
        ).decode()

    access, quota = (
        {"enabled": True, "secretRef": {"name": "pull"}},
        {"hard": {"pods": "0", "requests.cpu": "0.5"}},
    )
    platform.push(
        {"t.yaml": environment_template("default", registryAccess=access, resourceQuota=quota, role="viewer")}
    )
    platform.put_secret("varroa-system/pull", {".dockerconfigjson": "a Secret of another type"})
    developer.apply(environment("pulling"))
    namespace = settled(platform, "pulling", "SecretMissing").status["namespace"]
    rotate("first")
    settled(platform, "pulling", "Started")
    assert (
        "first" in copied(),
        platform.api.get("serviceaccounts", f"{namespace}/default")["imagePullSecrets"],
    ) == (True, [{"name": "registry"}])
    assert platform.api.list("resourcequotas", namespace)[0]["spec"]["hard"] == {
        "pods": "0",
        "requests.cpu": "500m",
    }

    # The built-in template, which gives admin and no quota, does not take the lost one's place.
    platform.push({"t.yaml": None})
    settled(platform, "pulling", "TemplateUnusable")
    since = len(platform.audit())
    rotate("r0tated")
    eventually(lambda: "r0tated" in copied())
    assert not [write for write in platform.writes(since) if "resourcequotas" in write]
    assert (stands(platform, namespace), platform.api.can("payments-group", "create", "pods", namespace)) == (
        True,
        False,
    )
    assert "r0tated" not in platform.controller.log.read_text()

    platform.push({"t.yaml": environment_template("default", registryAccess=access, teams=["search"])})
    eventually(
        lambda: not platform.api.get("serviceaccounts", f"{namespace}/default").get("imagePullSecrets")
    )
    assert (
        platform.api.list("secrets", namespace),
        platform.api.can("payments-group", "create", "pods", namespace),
    ) == ([], False)


def test_environments_from_git_are_gits_alone_and_a_mass_deletion_is_held(platform, developer):
    files = {f"environments/{n}.yaml": environment(f"git-{n}") for n in range(7)}
    platform.push(files)
    namespaces = [settled(platform, f"git-{n}", "Started").status["namespace"] for n in range(7)]
    rendered = json.loads(platform.cli("render", platform.repo.folder, "--format", "json").stdout)["items"]
    assert platform.differences_from(rendered) == []
    assert "git owns" in developer.apply(environment("git-0", state="stopped"), ok=False).stderr
    assert "change environments/0.yaml" in developer.env("stop", "git-0", code=1)

    platform.push({"environments/0.yaml": None})
    eventually(lambda: not stands(platform, namespaces[0]))
    platform.push(dict.fromkeys(list(files)[1:]))
    assert (platform.config_repo().reason, all(stands(platform, each) for each in namespaces[1:])) == (
        "DeletionHeld",
        True,
    )


def test_removing_the_crd_deletes_no_namespace(platform, developer):
    namespace = developer.start("survivor")
    uid = platform.api.get("namespaces", namespace)["metadata"]["uid"]
    platform.kubectl("delete", "crd", "environments.varroa.dev", "--timeout=30s")
    platform.product.install()
    assert developer.start("survivor") == namespace
    assert (stands(platform, namespace), platform.api.get("namespaces", namespace)["metadata"]["uid"]) == (
        True,
        uid,
    )
