"""Boots and reloads, and what a tenant's mistake costs the others."""

import base64
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.features.cells.jcasc import as_text
from gitops.features.cells.runtime_data import write_file
from gitops.features.teams.credentials import project, secret_key, summary
from gitops.jenkins import runtime
from gitops.model import names
from gitops.model.runner import Runner
from tests.jenkins.stories import (
    API,
    DEPLOY,
    NIGHTLY,
    cell,
    edited,
    failures,
    give,
    rest,
    run,
    secret_text,
    tenant,
)
from tests.support.waiting import eventually

HOSTILE = "'\"; System.exit(1) // \\ ${CASC_RELOAD_TOKEN} ^${x} $\\u007b </a> & \N{HONEYBEE}"
CREDENTIALS = [
    secret_text("text"),
    {"id": "login", "kind": "usernamePassword", "description": "", "username": "ci", "password": "p"},
    {
        "id": "key",
        "kind": "sshPrivateKey",
        "description": "",
        "username": "git",
        "privateKey": "k",
        "passphrase": "",
    },
    {"id": "file", "kind": "secretFile", "description": "", "filename": "a.bin", "file": "AP8="},
]
JOB = DEPLOY | {"scriptPath": "Jenkinsfile"}


def test_the_runtime_uses_nothing_that_only_the_stand_in_has():
    for text in [runtime.BOOTSTRAP, *runtime.SOURCES.values()]:
        assert [word for word in ("._", "standin", "${") if word in text] == []


def test_a_cell_boots_with_its_tenants_and_keeps_them_over_a_restart(stopped):
    tenants = tenant(jobs=[DEPLOY, API], display_name="Payments"), tenant("search")
    stopped.put(cell(*tenants, credentials={"payments": CREDENTIALS}))

    with stopped.holding("boot") as reached:
        stopped.start(wait=False)
        reached()
        assert stopped.request("GET", "/login") == 503
        assert stopped.report().reason == "NotStarted"
        # The sidecar's request for this one is lost.
        stopped.put(cell(*tenants, tenant("late"), credentials={"payments": CREDENTIALS}))
    assert stopped.booted() is None

    first = stopped.loaded()
    assert first.failures == []
    run(stopped, "payments/deploy", NIGHTLY)
    rest(stopped)
    items = stopped.items
    assert {name: item["type"] for name, item in items.items() if not name.startswith("search")} == {
        "late": "Folder",
        "late/deploy": "WorkflowJob",
        "payments": "Folder",
        "payments/apps": "Folder",
        "payments/apps/api": "WorkflowMultiBranchProject",
        "payments/apps/api/main": "WorkflowJob",
        "payments/deploy": "WorkflowJob",
    }
    assert (items["payments"]["displayName"], items["payments"]["clouds"]) == ("Payments", ["payments"])
    assert items["payments"]["credentials"] == {
        "text": {"secret": "hunter2"},
        "login": {"username": "ci", "password": "p"},
        "key": {"username": "git", "privateKey": "k\n", "passphrase": ""},
        "file": {"filename": "a.bin", "file": "AP8="},
    }

    assert stopped.restart() is None

    assert stopped.loaded().started_at > first.started_at
    rest(stopped)
    assert stopped.items == items
    assert [name for name in stopped.seen("saves") if "/" in name] == stopped.seen("scans") == []


def test_hostile_text_stays_text(jenkins):
    job = DEPLOY | {"name": 'it\'s a "job" \N{HONEYBEE}', "branch": HOSTILE, "credentialsId": HOSTILE}
    credentials = {"payments": [secret_text("text", HOSTILE + "\0", HOSTILE)]}

    give(jenkins, edited(cell(tenant(display_name=HOSTILE), credentials=credentials), jobs=[JOB | job]))

    folder, made = jenkins.items["payments"], jenkins.items[f"payments/{job['name']}"]
    assert (folder["displayName"], made["branch"], made["credentialsId"]) == (HOSTILE,) * 3
    assert folder["credentials"] == {"text": {"secret": HOSTILE + "\0"}}


@pytest.mark.parametrize("password", ["a${b", "a^${b", "${a${b}}", "${CASC_RELOAD_TOKEN}", "^${a}${b"])
def test_a_runners_password_arrives_as_it_is(jenkins, password):
    annotations = {
        names.CREDENTIAL_KIND_ANNOTATION: "usernamePassword",
        names.CREDENTIAL_ID_ANNOTATION: "login",
    }
    secret = {
        "metadata": {"name": "login", "creationTimestamp": "", "annotations": annotations},
        "data": {"username": "Y2k=", "password": base64.b64encode(password.encode()).decode()},
    }
    runner = Runner.model_validate(
        {"name": "mac", "ssh": {"host": "h", "hostKey": "k", "credentialsId": "login"}}
    )

    give(jenkins, cell(tenant(), credentials={"payments": project("payments", [summary(secret)], [runner])}))

    assert jenkins.credentials[names.runner_credential("payments", "login")]["password"] == password
    assert jenkins.items["payments"]["credentials"]["login"]["password"] == password


def test_any_text_comes_through_the_real_substitution_unchanged(jenkins):
    chance = random.Random(0)
    pieces = ["${", "${", "}", "}", "^", "$", "{", "a", ":-", "PATH", "base64:", " "]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(20_000)]

    resolved = jenkins.command("resolve", *map(as_text, texts))

    assert jenkins.command("resolve", "${base64:a}${unset}") == ["YQ=="]
    changed = [(text, result) for text, result in zip(texts, resolved, strict=True) if text != result]
    assert sorted(changed, key=lambda pair: len(pair[0]))[:5] == []


def test_each_tenant_and_each_item_fails_alone_at_boot_too(jenkins):
    credentials = {"payments": [secret_text("bad", "s3cret", "\0"), secret_text("good")]}
    files = cell(tenant(), tenant("search"), tenant("taken"), tenant("garbled"), credentials=credentials)
    jobs = [JOB | {"name": "a?"}, JOB | {"name": "漢" * 90}, JOB | {"name": "nul", "branch": "a\0b"}, JOB]
    files = edited(edited(files, displayName="\uffff", jobs=jobs), "search", displayName="Ops\u0007 team")
    garbled = secret_key("garbled")
    files[garbled] = write_file(garbled, {}, {"secrets.garbled": base64.b64encode(b"{s3cret").decode()})
    jenkins.command("create", "", "Taken", "org.jenkinsci.plugins.workflow.job.WorkflowJob")

    def check(report):
        assert set(failures(report)) == {
            ("garbled", "the folder"),
            ("payments", "credential bad"),
            ("payments", "the display name"),
            *(("payments", f"job {job['name']}") for job in jobs[:3]),
            ("taken", "the folder"),
        }
        assert failures(report)["taken", "the folder"] == "the item Taken is in the way; rename or delete it"
        assert "s3cret" not in str(report)
        assert list(jenkins.items["payments"]["credentials"]) == ["good"]
        assert jenkins.items["search"]["displayName"] == "Ops\u0007 team"
        assert [run(jenkins, f"{team}/deploy")["result"] for team in ("payments", "search")] == [
            "SUCCESS"
        ] * 2

    check(jenkins.load(files, by_hand=True))
    assert jenkins.restart() is None
    check(jenkins.loaded())
    assert len(jenkins.builds("payments/deploy")) == 2


def test_an_item_that_jenkins_could_not_load_is_not_overwritten(jenkins):
    give(jenkins, cell(tenant(jobs=[])))
    unread = [jenkins.home / "jobs" / path / "config.xml" for path in ("payments/jobs/deploy", "search")]
    for file in unread:
        file.parent.mkdir(parents=True)
        file.write_text("<of-a-missing-plugin/>")

    report = jenkins.load(cell(tenant(jobs=[DEPLOY, API]), tenant("search")), by_hand=True)

    assert set(failures(report)) == {("payments", "job deploy"), ("search", "the folder")}
    assert all("is on disk, and Jenkins has not loaded it" in failure.message for failure in report.failures)
    assert [file.read_text() for file in unread] == ["<of-a-missing-plugin/>"] * 2
    assert "payments/apps/api" in jenkins.items
    unread[1].unlink()


def test_only_a_job_that_changed_is_saved_or_scanned_and_it_keeps_its_triggers(jenkins):
    give(jenkins, cell(tenant(jobs=[DEPLOY, API])))
    run(jenkins, "payments/deploy", NIGHTLY)
    rest(jenkins)
    properties = jenkins.items["payments/deploy"]["properties"]
    assert len(properties) == 2
    jenkins.forget()

    give(jenkins, cell(tenant(jobs=[DEPLOY, API, DEPLOY | {"name": "new"}])))
    rest(jenkins)
    assert (set(jenkins.seen("saves")), jenkins.seen("scans")) == ({"payments/new"}, [])

    give(jenkins, cell(tenant(jobs=[DEPLOY | {"branch": "next"}, API | {"credentialsId": "git"}])))
    rest(jenkins)
    items = jenkins.items
    assert (items["payments/deploy"]["branch"], items["payments/deploy"]["properties"]) == (
        "next",
        properties,
    )
    assert items["payments/apps/api"]["credentialsId"] == "git"
    assert jenkins.seen("scans") == ["payments/apps/api"]


def test_a_branch_that_has_gone_keeps_its_history(jenkins):
    give(jenkins, cell(tenant(jobs=[API])))
    rest(jenkins)
    jenkins.push(API["repoURL"], {"next": "echo 'hello'"})

    jenkins.trigger("payments/apps/api")

    rest(jenkins)
    assert [len(jenkins.builds(f"payments/apps/api/{branch}")) for branch in ("main", "next")] == [1, 1]


def test_the_renewal_of_a_token_saves_nothing_and_a_rotated_credential_only_its_folder(jenkins):
    tenants, credentials = (tenant(jobs=[DEPLOY, API]), tenant("search")), {"payments": CREDENTIALS}
    give(jenkins, cell(*tenants, credentials=credentials))
    rest(jenkins)
    jenkins.forget()

    give(jenkins, cell(*tenants, credentials=credentials, token="token-2"))
    assert jenkins.credentials["varroa-cloud-payments"] == {"secret": "token-2"}
    assert jenkins.seen("saves") == jenkins.seen("scans") == jenkins.queue == []

    give(jenkins, cell(*tenants, credentials={"payments": [secret_text("text", "new")]}, token="token-2"))
    assert jenkins.items["payments"]["credentials"] == {"text": {"secret": "new"}}
    assert jenkins.seen("saves") == ["payments"]


def test_a_burst_of_requests_is_one_reload_and_reloads_never_overlap(jenkins):
    with ThreadPoolExecutor(4) as pool, jenkins.holding("load") as reached:
        assert set(pool.map(lambda _: jenkins.post_reload(), range(12))) == {200}
        reached()
        jenkins.put(cell(tenant()))
        assert set(pool.map(lambda _: jenkins.post_reload(), range(12))) == {200}
        assert jenkins.report().busy

    jenkins.loaded()
    assert jenkins.seen("loads") == [1, 1]
    assert "payments/deploy" in jenkins.items


def test_jcasc_by_itself_lets_reloads_overlap(stopped):
    assert stopped.start() is None

    with ThreadPoolExecutor(2) as pool, stopped.holding("load"):
        for _ in range(2):
            pool.submit(stopped.post_reload)
        assert eventually(lambda: 2 in stopped.seen("loads"))


def test_a_reload_takes_the_token_and_a_post(jenkins):
    assert jenkins.post_reload("guess") == jenkins.post_reload("") == 401
    assert jenkins.request("GET", "/reload-configuration-as-code/") == 405
    assert not jenkins.report().busy
    assert jenkins.seen("loads") == []
