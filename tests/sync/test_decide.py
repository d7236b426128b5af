"""What `plan` promises is what the sync does, and a decision looks only at what has changed."""

from random import Random

import pytest

from gitops.bundles.compose import Remote
from gitops.bundles.files import FileTree
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.model import names
from gitops.model.held import is_loss, team_held_by
from gitops.model.snapshot import Commit
from gitops.repo.overlays import with_overlay
from gitops.repo.repository import read_repository
from gitops.sync.decide import decide
from gitops.sync.plan import plan
from tests.support.policies import policy
from tests.support.random_commits import (
    FLEET,
    NAMES,
    OVERLAYS,
    guarded_fleet,
    layered_fleet,
    random_change,
    random_guarded_change,
    random_layered_change,
)
from tests.support.repos import (
    CELL,
    bundle,
    cell,
    environment,
    environment_template,
    jenkins,
    settings,
    team,
    template,
    tenant,
)
from tests.support.simulated import Simulated, snapshot_of


def planned(base, head, overlay=None):
    sides = (with_overlay(read_repository(snapshot_of(files)), overlay) for files in (base, head))
    return plan(*sides, {}, ClusterSnapshot())


def in_order(objects):
    return sorted(
        objects, key=lambda obj: (obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_commits_end_where_plan_said(seed):
    random, base = Random(seed), FLEET
    for _ in range(8):
        head = base | random_change(random)
        promise, cluster = planned(base, head), Simulated(base).push(head)
        assert cluster.held == [title for title, is_held in sorted(promise.deletions.items()) if is_held]
        assert in_order(cluster.approve().world.objects) == in_order(promise.after.objects)
        base = base if cluster.plan.problems else head


@pytest.mark.parametrize("seed", range(4))
def test_random_commits_to_an_overlay_end_where_plan_said(seed):
    random, base = Random(seed), layered_fleet()
    for _ in range(8):
        head = base | random_layered_change(random)
        promise = planned(base, head, "production")
        cluster = Simulated(base, overlay="production").push(head)
        deletions = [title for title, is_held in promise.deletions.items() if is_held]
        assert cluster.held == sorted([*deletions, *promise.held_losses])
        assert in_order(cluster.approve().world.objects) == in_order(promise.after.objects)
        base = base if cluster.plan.problems else head


def templates_in(world):
    return {name: {each["name"] for each in its.lifted.templates} for name, its in world.assessments.items()}


@pytest.mark.parametrize("seed", range(8))
def test_random_commits_with_policies_are_held_and_end_where_plan_said(seed):
    random, base = Random(seed), guarded_fleet(seed % 3)
    for _ in range(8):
        head = base | random_guarded_change(random)
        promise, cluster = planned(base, head), Simulated(base).push(head)
        deletions = [title for title, is_held in promise.deletions.items() if is_held]
        assert cluster.held == sorted([*deletions, *promise.held_losses])
        if promise.held_losses:
            losing = {team for loss in promise.losses for team in loss.teams}
            assert losing == {team_held_by(title) for title in filter(is_loss, cluster.held)}
            had, has, due = map(templates_in, (promise.base, cluster.world, promise.after))
            assert all(had[name] <= has[name] for name in losing)
            assert all(had[name] & due[name] <= has[name] for name in had.keys() & due.keys())
        assert in_order(cluster.approve().world.objects) == in_order(promise.after.objects)
        assert cluster.held == []
        base = base if cluster.plan.problems else head


@pytest.mark.parametrize(
    ("seed", "fleet", "change"),
    [(seed, FLEET, random_change) for seed in range(8)]
    + [(seed, guarded_fleet(seed % 3), random_guarded_change) for seed in range(4)]
    + [(seed, layered_fleet(), random_layered_change) for seed in range(4)],
)
def test_through_random_commits_and_edits_an_incremental_decision_equals_a_full_one(seed, fleet, change):
    """`Simulated` compares the two at every decision."""
    random, cluster = Random(seed), Simulated(fleet)
    for _ in range(25):
        if (name := random.choice(NAMES)) in cluster.team_names and random.random() < 0.3:
            edits = [
                {"labels": {}},
                *({"annotations": {names.PAUSED_ANNOTATION: why}} for why in ("why", None)),
            ]
            cluster.edit("Team", name, **random.choice(edits))
        if change is random_layered_change and random.random() < 0.3:
            cluster.overlay = random.choice([None, *OVERLAYS, *OVERLAYS])
        url = f"https://git.example.com/{name}.git"
        if random.random() < 0.3:
            inputs = [{"gitSource": {"repoURL": url}}, {"gitSource": {"path": f"bundles/{name}"}}]
            cluster.push({f"composed/{name}.yaml": bundle(name, *inputs[: random.randint(1, 2)])})
        if random.random() < 0.5:
            files = snapshot_of(
                {"jenkins.yaml": jenkins([template("theirs", random.choice(["a", "b:${tag}"]))])}
            )
            answer = random.choice([FileTree(files, f"{url}//"), FileTree(files, f"{url}//"), "it is down"])
            cluster.remotes = cluster.remotes | {Remote(url, "HEAD", f"team-{name}", None): answer}
        cluster.push(change(random))
        if random.random() < 0.3:
            cluster.approve()
        assert cluster.push().written == []


@pytest.mark.parametrize(
    ("change", "written"),
    [
        ({"README.yaml": "words: 1"}, []),
        ({"teams/t1.yaml": team("t1", members=["x"])}, ["Team t1"]),
        ({"bundles/t1/jenkins.yaml": jenkins([template("new")])}, ["content team-t1/t1", "Team t1"]),
        (tenant("new"), ["content team-new/new", "Team new", "ComposedBundle team-new/new"]),
        ({"e.yaml": environment("review", "team-t1")}, ["Environment team-t1/review"]),
        (dict.fromkeys(tenant("t1")), ["delete ComposedBundle team-t1/t1", "delete Team t1"]),
    ],
)
@pytest.mark.parametrize(
    "guards", [{}, policy(pods={"deny": ["hostPath"]}) | {"s.yaml": settings(holdTemplateLoss=0)}]
)
def test_a_change_costs_as_many_verdicts_among_forty_teams_as_among_four(change, written, guards):
    def verdicts(teams):
        cluster = Simulated({"c.yaml": cell(maxTenants=99)}, guards, *(tenant(f"t{n}") for n in range(teams)))
        before = cluster.memo.made
        assert sorted(cluster.push(change).written) == sorted(written)
        return cluster.memo.made - before

    assert verdicts(4) == verdicts(40) < 40


@pytest.mark.parametrize(("released", "faults"), [("a" * 40, []), ("b" * 40, ["Progressing"])])
def test_after_a_restart_a_bundle_with_an_unanswered_remote_is_behind_only_a_new_commit(released, faults):
    url = "https://git.example.com/a.git"
    cluster = Simulated(CELL, tenant("a"))
    cluster.remotes = {
        Remote(url, "HEAD", "team-a", None): FileTree(snapshot_of({"jenkins.yaml": jenkins([])}))
    }
    cluster.push(
        {
            "composed/a.yaml": bundle(
                "a", {"gitSource": {"repoURL": url}}, {"gitSource": {"path": "bundles/a"}}
            )
        }
    )
    snapshot = snapshot_of(cluster.files)._replace(commit=Commit("a" * 40, 1, "", "", "", {}))
    decided = decide(
        read_repository(snapshot), cluster.present._replace(released_revision=released), {}, None, {}
    )
    content = decided.contents.after("team-a/a")
    assert ([each.code for each in content.faults], len(content.entries)) == (faults, 1)


def test_an_edit_that_python_would_call_equal_is_still_written():
    cluster = Simulated(CELL, tenant(templates=[template("go", showRawYaml=1)]))
    assert (
        "content team-payments/payments"
        in cluster.push(tenant(templates=[template("go", showRawYaml=True)])).written
    )


def test_plan_shows_what_a_raised_role_grants_in_the_namespace_of_a_stopped_environment():
    def repo(role, state):
        return {
            "t.yaml": team("payments"),
            "template.yaml": environment_template("default", role=role),
            "e.yaml": environment("review", static=True, state=state),
        }

    access = planned(repo("viewer", "started"), repo("admin", "stopped")).access
    assert [(each.action, each.detail.partition(" in ")[0]) for each in access] == [
        ("gains", "the role admin"),
        ("loses", "the role view"),
    ]
