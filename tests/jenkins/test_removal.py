"""Jobs that change their type or go, and tenants that leave."""

from gitops.features.cells.jcasc import BASE_KEY, RUNTIME_KEY
from gitops.features.cells.objects import KEY_FILE
from tests.jenkins.stories import (
    API,
    DEPLOY,
    age,
    cell,
    failures,
    give,
    named,
    rest,
    run,
    secret_text,
    start,
    tenant,
)
from tests.support import repos
from tests.support.waiting import eventually

TOKEN = {"payments": [secret_text("token")]}
DELETING = {"cells/lts-1.yaml": repos.cell(deleteRemovedAfter="7d")}
RUNNERS = [{"name": "mac", "webSocket": True}]


def with_history(jenkins, *parts, **options):
    give(jenkins, cell(tenant(**options), *parts, credentials=TOKEN))
    run(jenkins, "payments/deploy")
    rest(jenkins)


def test_a_job_changes_its_type_once_it_is_idle_and_the_cell_still_boots(jenkins):
    with_history(jenkins, jobs=[DEPLOY, API])
    files = cell(tenant(jobs=[API | {"name": "deploy"}, DEPLOY | {"name": "apps"}]))

    with jenkins.holding("deploy"):
        start(jenkins, "payments/deploy", "hold 'deploy'")
        [failure] = jenkins.load(files, by_hand=True).failures
        assert (failure.item, failure.waiting) == ("job deploy", True)
        assert jenkins.items["payments/deploy"]["type"] == "WorkflowJob"
        assert not jenkins.trigger("payments/deploy")
    assert jenkins.finished("payments/deploy", 2)["result"] == "SUCCESS"
    give(jenkins, files)
    rest(jenkins)

    assert jenkins.restart() is None
    assert jenkins.loaded().failures == []
    items = jenkins.items
    assert [items[f"payments/{name}"]["type"] for name in ("deploy", "apps")] == [
        "WorkflowMultiBranchProject",
        "WorkflowJob",
    ]
    old = items[named(jenkins, "payments/deploy.replaced-")]
    assert (old["disabled"], len(old["builds"])) == (True, 2)
    assert len(jenkins.builds(named(jenkins, "payments/apps.replaced-") + "/api/main")) == 1


def test_a_job_that_left_its_bundle_is_disabled_and_can_come_back(jenkins):
    with_history(jenkins, jobs=[DEPLOY, API])

    give(jenkins, cell(tenant(jobs=[])))
    assert [jenkins.trigger(f"payments/{job}") for job in ("deploy", "apps/api", "apps/api/main")] == [
        False
    ] * 3

    give(jenkins, cell(tenant(jobs=[DEPLOY, API])))
    assert run(jenkins, "payments/deploy")["number"] == 2
    assert jenkins.build("payments/apps/api/main")["number"] == 2


def test_a_skipped_entry_removes_nothing(jenkins):
    with_history(jenkins, DELETING)

    give(jenkins, cell(tenant(jobs=[DEPLOY | {"brnach": "main"}]), DELETING))

    assert run(jenkins, "payments/deploy")["number"] == 2


def test_a_job_whose_name_changes_its_case_is_the_same_job(jenkins):
    give(jenkins, cell(tenant(jobs=[DEPLOY | {"name": "ΟΔΟΣ"}])))

    give(jenkins, cell(tenant(jobs=[DEPLOY | {"name": "οδοσ"}])))

    assert [item["disabled"] for item in jenkins.items.values() if "disabled" in item] == [False]


def test_a_job_that_an_administrator_disabled_stays_so(jenkins):
    with_history(jenkins)
    jenkins.command("disable", "payments/deploy")

    give(jenkins, cell(tenant(jobs=[])))
    give(jenkins, cell(tenant()))

    assert jenkins.items["payments/deploy"]["disabled"]


def test_a_tenant_that_leaves_keeps_only_its_history_and_gets_it_back(jenkins):
    with_history(jenkins, runners=RUNNERS)
    jenkins.command("create", "", "by-hand", "com.cloudbees.hudson.plugins.folder.Folder")

    with jenkins.holding("deploy"):
        start(jenkins, "payments/deploy", "hold 'deploy'")
        give(jenkins, cell())
        folder = jenkins.items["payments"]
        assert (folder["credentials"], folder["clouds"]) == ({}, [])
        assert (jenkins.clouds, jenkins.credentials, jenkins.agents) == ([], {}, [])
        assert not jenkins.trigger("payments/deploy", "timer")
    assert jenkins.finished("payments/deploy", 2)["result"] == "SUCCESS"
    give(jenkins, cell())
    assert [name for name in jenkins.items if "/" not in name] == [
        "by-hand",
        named(jenkins, "payments.left-"),
    ]

    give(jenkins, cell(tenant(), credentials=TOKEN))
    assert list(jenkins.items) == ["by-hand", "payments", "payments/deploy"]
    assert list(jenkins.items["payments"]["credentials"]) == ["token"]
    assert run(jenkins, "payments/deploy", "node { echo 'back' }")["number"] == 3


def test_a_folder_is_set_aside_with_no_old_build_read_and_not_before_its_builds_have_resumed(stopped):
    stopped.put(cell(tenant(), tenant("search")))
    assert stopped.start() is None
    stopped.loaded()
    with stopped.holding("deploy"):
        for team in ("payments", "search"):
            for jenkinsfile in ("echo 'old'", "echo 'older'"):
                run(stopped, f"{team}/deploy", jenkinsfile)
            start(stopped, f"{team}/deploy", "echo 'running'; hold 'deploy'")
            run(stopped, f"{team}/deploy")
        stopped.stop()
        stopped.replace(cell(tenant("search"), uids={"search": "another"}))

        with stopped.holding("resume") as reached:
            assert stopped.start() is None
            reached()
            assert stopped.loaded().failures == []

            assert "payments" in stopped.items
            assert stopped.builds(named(stopped, "search.left-") + "/deploy")[2]["result"] == "ABORTED"
            assert sorted(stopped.seen("read")) == ["payments/deploy#3", "search/deploy#3"]


def test_an_administrators_folder_is_not_given_to_a_team_of_its_name(jenkins):
    jenkins.command("create", "", "payments", "com.cloudbees.hudson.plugins.folder.Folder")
    jenkins.command("create", "payments", "by-hand", "org.jenkinsci.plugins.workflow.job.WorkflowJob")
    before, files = jenkins.items, cell(tenant(), credentials=TOKEN)

    [(about, message)] = failures(jenkins.load(files, by_hand=True)).items()

    assert (about, "rename or delete it" in message) == (("payments", "the folder"), True)
    assert jenkins.items == before
    give(jenkins, cell())
    assert jenkins.items == before

    jenkins.command("rename", "payments", "legacy")
    give(jenkins, files)
    assert list(jenkins.items) == ["legacy", "legacy/by-hand", "payments", "payments/deploy"]


def test_a_new_team_of_the_same_name_inherits_nothing(jenkins):
    with_history(jenkins, jobs=[DEPLOY, API])

    with jenkins.holding("deploy"):
        start(jenkins, "payments/deploy", "hold 'deploy'")
        give(jenkins, cell(tenant(), uids={"payments": "another"}))

    former = named(jenkins, "payments.left-")
    assert [build["result"] for build in jenkins.builds(f"{former}/deploy")] == ["SUCCESS", "ABORTED"]
    assert jenkins.items[former]["credentials"] == jenkins.items["payments"]["credentials"] == {}
    assert jenkins.builds("payments/deploy") == []
    assert "payments/apps" not in jenkins.items


def test_after_a_restore_of_the_cluster_a_team_is_the_one_that_had_its_name_unless_that_left_long_ago(
    jenkins,
):
    with_history(jenkins, tenant("search"))
    run(jenkins, "search/deploy")
    give(jenkins, cell(tenant()))
    age(jenkins, named(jenkins, "search.left-"), "leftAt", days=2)

    uids = {"payments": "restored", "search": "new"}
    give(jenkins, cell(tenant(), tenant("search"), uids=uids, cell_uid="restored"))

    assert [len(jenkins.builds(f"{team}/deploy")) for team in ("payments", "search")] == [1, 0]


def test_a_deleted_cell_leaves_nothing_but_history(jenkins):
    with_history(jenkins, {"clouds/general.yaml": repos.shared_cloud("general")}, runners=RUNNERS)

    def lose(*files):
        jenkins.forget()
        jenkins.put(dict.fromkeys(files))
        jenkins.post_reload()
        eventually(lambda: jenkins.seen("loaded"))

    # Its own ConfigMap may be missing by accident, so that alone takes nothing from the tenants.
    lose(BASE_KEY, RUNTIME_KEY)
    jenkins.settled()
    assert (len(jenkins.clouds), jenkins.items["payments/deploy"]["disabled"]) == (2, False)

    lose(KEY_FILE)
    lose(*(name for name in jenkins.files if name.startswith("varroa")))
    eventually(lambda: (jenkins.clouds, jenkins.credentials, jenkins.agents) == ([], {}, []))
    eventually(lambda: "payments" not in jenkins.items)
    former = named(jenkins, "payments.left-")
    assert jenkins.items[former]["credentials"] == {}
    assert jenkins.items[f"{former}/deploy"]["disabled"]
    assert len(jenkins.builds(f"{former}/deploy")) == 1


def test_a_cell_with_no_system_credential_can_be_deleted_too(jenkins):
    give(jenkins, cell(tenant(), token=None))

    jenkins.replace({})
    jenkins.post_reload()

    assert eventually(lambda: "payments" not in jenkins.items)


def test_a_removed_job_is_deleted_only_if_the_cell_opts_in_after_the_grace_and_when_idle(jenkins):
    def survives(*parts, name):
        # A tenant is looked at again when its file changes.
        give(jenkins, cell(tenant(jobs=[], display_name=name), *parts))
        return (jenkins.home / "jobs/payments/jobs/deploy/builds/1").exists()

    with_history(jenkins)
    assert survives(DELETING, name="Just removed")
    age(jenkins, "payments/deploy", "removedAt", days=6)
    assert survives(DELETING, name="Within the grace")
    age(jenkins, "payments/deploy", "removedAt", days=2)
    assert survives(name="Not opted in")

    give(jenkins, cell(tenant(), DELETING))
    with jenkins.holding("deploy"):
        start(jenkins, "payments/deploy", "hold 'deploy'")
        assert survives(DELETING, name="Removed again")
        age(jenkins, "payments/deploy", "removedAt", days=8)
        assert survives(DELETING, name="Building")
    rest(jenkins)

    assert not survives(DELETING, name="Idle")
    assert list(jenkins.items) == ["payments"]


def test_the_folder_of_a_tenant_that_left_is_deleted_on_the_same_terms(jenkins):
    with_history(jenkins, tenant("search"))
    give(jenkins, cell(DELETING))
    payments, search = named(jenkins, "payments.left-"), named(jenkins, "search.left-")
    age(jenkins, payments, "leftAt", days=8)
    age(jenkins, search, "leftAt", days=6)

    give(jenkins, cell())
    assert payments in jenkins.items

    assert failures(jenkins.load(cell(DELETING), by_hand=True)) == {}
    assert [path.name for path in (jenkins.home / "jobs").iterdir()] == [search]
