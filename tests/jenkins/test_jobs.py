"""Triggers, parameters, forges, libraries and the first scan, on the stand-in."""

import base64
from datetime import UTC, datetime

import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from tests.core.test_jobs import BAD_CRON, GOOD_CRON, RESERVED_NAMES, USUAL_NAMES
from tests.jenkins.stories import API, DEPLOY, cell, edited, failures, give, rest, run, secret_text, tenant
from tests.support import repos
from tests.support.manual import sample
from tests.support.waiting import eventually

HUB = {"name": "hub", "repoURL": "https://github.com/acme/hub.git", "pullRequests": True}
ORGANIZATION = {"name": "all", "organization": "https://github.com/fleet"}
STEPS = {"name": "steps", "repoURL": "https://git.example.com/steps", "defaultVersion": "main"}
LOGIN = {"id": "login", "kind": "usernamePassword", "description": "", "username": "ci", "password": "pw"}
APP = {
    "id": "app",
    "kind": "githubApp",
    "description": "",
    "appID": "7",
    "privateKey": "key",
    "owner": "acme",
    "apiUri": "",
}
AT_TWO = datetime(2027, 1, 4, 2, 5, tzinfo=UTC)
LONG_AGO = "2020-01-01T00:00:00Z"


def files(*jobs, libraries=(), credentials=(), **options):
    more = {
        "bundles/payments/bundle.yaml": "jobs: [jobs.yaml]\nlibraries: [libraries.yaml]",
        "bundles/payments/libraries.yaml": repos.dump(list(libraries)),
    }
    return cell(tenant(jobs=jobs) | more, credentials={"payments": list(credentials)}, **options)


def one_more_pass(jenkins):
    jenkins.command("reload")
    jenkins.loaded()
    rest(jenkins)


def declared(jenkins, job):
    """Its triggers, and each parameter's default. Of two properties of one kind Jenkins sees only the first."""
    found = {}
    for each in reversed(jenkins.items[job]["properties"]):
        found |= each
    return found.get("triggers", {}), {each["name"]: each["default"] for each in found.get("parameters", [])}


def counts(jenkins, *jobs):
    return [len(jenkins.builds(f"payments/{job}")) for job in jobs]


def test_what_is_declared_is_merged_with_what_the_jenkinsfile_sets(jenkins):
    job, parameters = (
        "payments/deploy",
        [{"name": "TAG", "default": "latest"}, {"name": "TO", "choices": ["a", "b"]}],
    )
    entry = DEPLOY | {"description": "${x} <b>", "triggers": {"cron": "5 2 * * *"}, "parameters": parameters}
    give(jenkins, files(entry))
    jenkins.tick(AT_TWO)
    assert jenkins.finished(job)["causes"] == ["TimerTriggerCause"]
    assert jenkins.parameters(job) == {"TAG": "latest", "TO": "a"}
    assert jenkins.items[job]["description"] == "${x} <b>"

    theirs = """properties([pipelineTriggers([cron('@yearly'), pollSCM('0 0 1 1 *')]),
        parameters([string(name: 'TAG', defaultValue: 'theirs'), booleanParam(name: 'DRY')])])"""
    # The step's first run adds its properties behind ours, and its second drops ours.
    for _ in range(2):
        run(jenkins, job, theirs)
        one_more_pass(jenkins)
        assert declared(jenkins, job) == (
            {"TimerTrigger": "5 2 * * *", "SCMTrigger": "0 0 1 1 *"},
            {"TAG": "latest", "TO": "a", "DRY": False},
        )
    jenkins.forget()
    give(jenkins, files(entry, DEPLOY | {"name": "pushed", "triggers": {"push": True}}))
    assert set(jenkins.seen("saves")) == {"payments/pushed"}
    assert declared(jenkins, "payments/pushed") == ({"SCMTrigger": ""}, {})

    give(jenkins, files(DEPLOY | {"disabled": True}))
    assert declared(jenkins, job) == ({"SCMTrigger": "0 0 1 1 *"}, {"DRY": False})
    assert "description" not in jenkins.items[job]
    assert not jenkins.trigger(job)
    # An entry that is skipped does not enable its job.
    give(jenkins, files(DEPLOY | {"disabled": True, "typo": 1}))
    assert not jenkins.trigger(job)
    give(jenkins, files(DEPLOY))
    assert jenkins.trigger(job)
    rest(jenkins)


def test_no_parameter_of_a_jenkinsfile_steers_the_git_that_runs_on_the_controller(jenkins):
    give(jenkins, files(DEPLOY))
    defined = ", ".join(f"string(name: '{name}', defaultValue: 'x')" for name in RESERVED_NAMES + USUAL_NAMES)
    run(jenkins, "payments/deploy", f"properties([parameters([{defined}])])")
    build = jenkins.build("payments/deploy")

    assert sorted(jenkins.seen("variables of git")) == sorted(USUAL_NAMES)
    assert jenkins.parameters("payments/deploy", 2) == dict.fromkeys(USUAL_NAMES, "x")
    assert (build["result"], "GIT_SSH_COMMAND, git_ssh" in build["log"][0]) == ("SUCCESS", True)


def test_jenkins_takes_the_cron_that_check_takes(jenkins):
    """It also takes one with no schedule."""
    texts = [*GOOD_CRON, *(text for text, why in BAD_CRON.items() if why != "no schedule")]
    jobs = [
        DEPLOY | {"name": str(n), "scriptPath": "J", "triggers": {"cron": text}}
        for n, text in enumerate(texts)
    ]
    report = jenkins.load(edited(files(), jobs=jobs), by_hand=True)

    assert set(failures(report)) == {("payments", f"job {n}") for n in range(len(GOOD_CRON), len(texts))}


def test_branches_and_pull_requests(jenkins):
    branches = {
        "main": "echo 'main'",
        "old": "echo 'old'",
        "PR-1": "echo 'ours'",
        "PR-2@fork": "echo 'theirs'",
    }
    jenkins.push("https://github.com/acme/hub", branches)
    more = {
        "triggers": {"cron": "5 2 * * *"},
        "parameters": [{"name": "DRY", "default": True}],
        "credentialsId": "app",
    }
    give(jenkins, files(HUB | more, API, credentials=[APP]))
    rest(jenkins)

    assert [jenkins.builds(f"payments/hub/{name}")[0]["log"][-1] for name in ("PR-1", "PR-2")] == [
        "ours",
        "main",
    ]
    assert jenkins.parameters("payments/hub/PR-1") == {"DRY": True}
    assert jenkins.items["payments/apps/api"]["triggers"] == {"PeriodicFolderTrigger": 60}

    one_more_pass(jenkins)
    jenkins.push(API["repoURL"], {"main": "echo 'next'"})
    jenkins.tick(AT_TWO)
    rest(jenkins)
    assert counts(jenkins, "hub/main", "hub/PR-1", "apps/api/main") == [2, 1, 2]

    del branches["old"], branches["PR-2@fork"]
    jenkins.push("https://github.com/acme/hub", branches | {"PR-3@fork": "echo 'theirs'"})
    pruned = {
        "pullRequests": {"forks": False},
        "orphanedBranches": {"keepDays": 0},
        "triggers": {"scanEvery": "never"},
    }
    give(
        jenkins,
        files(HUB | pruned, API | {"orphanedBranches": {"keepDays": 9}, "triggers": {"scanEvery": "2d"}}),
    )
    rest(jenkins)
    items = jenkins.items
    assert [name for name in items if name.startswith("payments/hub/")] == [
        "payments/hub/PR-1",
        "payments/hub/main",
    ]
    assert (items["payments/hub"]["triggers"], declared(jenkins, "payments/hub/main")) == ({}, ({}, {}))
    assert [items["payments/apps/api"][key] for key in ("keepDays", "triggers")] == [
        9,
        {"PeriodicFolderTrigger": 2880},
    ]


def test_a_tenant_reads_only_listed_servers_and_only_with_its_own_credentials(jenkins):
    lab = HUB | {"name": "lab", "repoURL": "https://gitlab.example.com/a/b/c"}
    tea = HUB | {"name": "tea", "repoURL": "https://gitea.example.com/a/b", "credentialsId": "login"}
    groups = [
        {"name": "labs", "organization": "https://gitlab.example.com/a/b", "apiCredentialsId": "token"},
        {"name": "teas", "organization": "https://gitea.example.com/a"},
    ]
    own = [LOGIN, secret_text("token")]
    for job in (lab, tea):
        jenkins.push(job["repoURL"], {"main": "echo 'main'", "MR-2@fork": "echo 'theirs'"})
    jenkins.command("gitLabServer", "https://gitlab.example.com/", "of-the-administrator")
    jenkins.command("giteaServers")

    thief = HUB | {"repoURL": "https://github.example.com/a/b", "credentialsId": "varroa-cloud-search"}
    wrong = lab | {"name": "wrong", "credentialsId": "login"}
    found = failures(jenkins.load(files(lab, tea, thief, wrong, credentials=own), by_hand=True))
    assert "the cell's own token" in found["payments", "job lab"]
    assert "does not list the Gitea server https://gitea.example.com" in found["payments", "job tea"]
    assert found["payments", "job hub"] == "the tenant has no credential varroa-cloud-search"
    assert "takes a secretText, and login is a usernamePassword" in found["payments", "job wrong"]
    assert list(jenkins.items) == ["payments"]

    jenkins.command("giteaServers", "https://gitea.example.com")
    jobs = [lab | {"credentialsId": "login", "apiCredentialsId": "token"}, tea, *groups]
    give(jenkins, files(*jobs, credentials=own))
    rest(jenkins)
    assert counts(jenkins, "lab/MR-2", "tea/MR-2", "labs/c/main", "teas/b/main") == [1, 1, 1, 1]
    traits = {"branches": 3, "origin": 1, "fork": "TrustNobody", "checkout": "login"}
    assert [jenkins.items["payments/lab"][key] for key in ("credentialsId", "traits")] == ["token", traits]

    # With its own gone, Jenkins would look for that id among the cell's.
    jenkins.forget()
    jenkins.load(files(*jobs, credentials=own[1:]), by_hand=True)
    assert [jenkins.items[f"payments/{job['name']}"]["disabled"] for job in jobs] == [
        True,
        True,
        False,
        False,
    ]
    assert (set(jenkins.seen("saves")), jenkins.seen("scans")) == (
        {"payments", "payments/lab", "payments/tea"},
        [],
    )


def test_the_servers_that_the_manual_lists_give_their_tenants_builds(jenkins):
    lab = HUB | {"name": "lab", "repoURL": "https://gitlab.example.com/a/b"}
    tea = HUB | {"name": "tea", "repoURL": "https://gitea.example.com/a/b"}
    for job in (lab, tea):
        jenkins.push(job["repoURL"], {"main": "echo 'main'"})
    jenkins.command("gitLabServer")
    jenkins.command("giteaServers")
    assert len(jenkins.load(files(lab, tea), by_hand=True).failures) == 2

    # The chart makes a file of each script.
    scripts = yaml.safe_load(sample("jobs.md", "controller:").text)["controller"]["JCasC"]["configScripts"]
    give(jenkins, files(lab, tea) | {f"{name}.yaml": text for name, text in scripts.items()})
    rest(jenkins)
    assert counts(jenkins, "lab/main", "tea/main") == [1, 1]


def test_a_job_that_cannot_be_changed_runs_as_it_was(jenkins):
    jenkins.command("giteaServers")
    give(jenkins, files(API))
    rest(jenkins)
    unlisted = files(API | {"repoURL": "https://codeberg.org/a/b", "pullRequests": True})

    for role, is_disabled in (("home", False), ("standby", True), ("home", False)):
        report = jenkins.load(edited(unlisted, role=role), by_hand=True)
        job = jenkins.items["payments/apps/api"]
        assert (len(report.failures), job["repoURL"], job["disabled"]) == (1, API["repoURL"], is_disabled)
    rest(jenkins)


def test_a_promoted_cell_builds_only_what_is_pushed_later(jenkins):
    give(jenkins, edited(files(API), role="active"))
    rest(jenkins)
    give(jenkins, files(API))
    rest(jenkins)
    one_more_pass(jenkins)
    one_more_pass(jenkins)

    jenkins.push(API["repoURL"], {"main": "echo 'hello'", "new": "echo 'new'"})
    jenkins.tick(AT_TWO)
    rest(jenkins)
    assert counts(jenkins, "apps/api/main", "apps/api/new") == [0, 1]


def test_libraries_and_credentials(jenkins):
    keystore = pkcs12.serialize_key_and_certificates(
        b"client", ec.generate_private_key(ec.SECP256R1()), None, None, BestAvailableEncryption(b"hunter2")
    )
    good = {
        "id": "tls",
        "kind": "certificate",
        "description": "",
        "keystore": base64.b64encode(keystore).decode(),
        "password": "hunter2",
    }
    own = [APP, LOGIN, good, good | {"id": "bad", "password": "hunter3"}]
    libraries = [
        STEPS | {"implicit": True, "credentialsId": "login"},
        STEPS | {"name": "thief", "credentialsId": "global"},
    ]

    found = failures(jenkins.load(files(libraries=libraries, credentials=own), by_hand=True))
    assert set(found) == {("payments", "credential bad"), ("payments", "library thief")}
    assert "hunter" not in str(found)
    folder = jenkins.items["payments"]
    assert folder["libraries"] == libraries[:1]
    assert folder["credentials"]["tls"] == {"aliases": ["client"]}
    assert folder["credentials"]["app"] == {
        "appID": "7",
        "privateKey": "key",
        "apiUri": None,
        "owner": "acme",
    }

    give(jenkins, files(libraries=[STEPS | {"typo": 1}, STEPS | {"name": "more"}], credentials=[LOGIN]))
    assert [each["name"] for each in jenkins.items["payments"]["libraries"]] == ["more", "steps"]
    give(jenkins, files())
    assert "libraries" not in jenkins.items["payments"]


def test_a_tenant_moves_to_an_empty_cell_that_lacks_a_plugin(stopped):
    """Its jobs are not built again, also if the cell restarts first, or a job has to wait for its plugin."""
    for url in ("https://github.com/acme/hub", "https://github.com/fleet/one"):
        stopped.push(url, {"main": "echo 'hello'"})
    nightly = DEPLOY | {"triggers": {"cron": "5 2 * * *"}, "parameters": [{"name": "A"}]}
    jobs, options = [nightly, API, HUB, ORGANIZATION], {"credentials": [APP], "created": LONG_AGO}
    stopped.put(files(*jobs, libraries=[STEPS], **options))
    assert stopped.start(without=["github-branch-source", "gitea", "gitlab-branch-source"]) is None

    found = failures(stopped.loaded())
    assert set(found) == {("payments", item) for item in ("job hub", "job all", "credential app")}
    assert all("needs the plugin github-branch-source" in message for message in found.values())
    rest(stopped)

    assert stopped.restart() is None
    assert stopped.loaded().failures == []
    assert not {"payments/deploy", "payments/apps/api"} & set(stopped.seen("saves"))

    def has_settled():
        one_more_pass(stopped)
        return not any("quietSince" in file.read_text() for file in stopped.home.rglob("varroa.json"))

    eventually(has_settled)
    stopped.push("https://github.com/fleet/one", {"main": "echo 'hello'", "new": "echo 'new'"})
    stopped.tick(AT_TWO)
    rest(stopped)
    assert counts(stopped, "apps/api/main", "hub/main", "all/one/main", "all/one/new", "deploy") == [
        0,
        0,
        0,
        1,
        1,
    ]

    give(stopped, files(*jobs, API | {"name": "added"}, **options))
    rest(stopped)
    assert counts(stopped, "added/main") == [1]
    assert stopped.seen("errors") == []
