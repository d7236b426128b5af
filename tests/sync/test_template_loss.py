"""A commit that takes pod templates from many Teams waits for a person."""

from datetime import date

import pytest

from gitops.bundles.compose import Remote
from gitops.bundles.files import FileTree
from gitops.cluster.standings import standings
from gitops.model.held import loss_title
from gitops.model.live import approval_of
from tests.support.policies import exemption, labelled, policy
from tests.support.repos import CELL, bundle, dump, jenkins, settings, team, template, tenant
from tests.support.simulated import Simulated, snapshot_of

ITEM, USES_ITEM = "catalog/pod-templates/maven.yaml", {"itemRef": {"name": "maven"}}
NO_LATEST = policy(pods={"deny": ["latestTag"]})
ALL = [f"PodTemplates {name} (maven)" for name in "abc"]


def item(image="maven", name="maven", **rest):
    return {ITEM: dump([template("maven", image) | {"name": name} | rest])}


def limit(number):
    return {"settings.yaml": settings(**{} if number is None else {"holdTemplateLoss": number})}


def own(name, image="go:1"):
    return {f"bundles/{name}/jenkins.yaml": jenkins([template("go", image)])}


def fleet(most=2):
    files = CELL | item() | limit(most)
    for name in "abc":
        inputs = {"gitSource": {"path": f"bundles/{name}"}}, USES_ITEM
        files |= tenant(name) | own(name) | {f"composed/{name}.yaml": bundle(name, *inputs)}
    return files


def having(cluster, name="maven"):
    found = cluster.world.assessments.items()
    return "".join(
        team for team, its in found if f"{team}-{name}" in [each["name"] for each in its.lifted.templates]
    )


@pytest.mark.parametrize(
    "change",
    [
        item("${typo}"),
        item(name="${typo}", label="other"),
        item(name=None, label=None),
        item("${typo}", name="renamed"),
        {ITEM: ""},
        NO_LATEST,
        item("${typo}") | limit(None),
        item("${typo}") | limit(50),
    ],
)
def test_a_loss_is_held_through_a_restart_and_later_commits_until_it_is_approved(change):
    cluster = Simulated(fleet()).push(change)
    assert (cluster.held, cluster.written, cluster.problems) == (ALL, [], ["DeletionHeld"])
    cluster.restart()
    assert (cluster.push({"teams/new.yaml": team("new")}).written, cluster.held) == (["Team new"], ALL)
    assert having(cluster) == "abc"
    assert (having(cluster.approve()), cluster.problems) == ("", [])


@pytest.mark.parametrize(
    ("most", "change", "left"),
    [
        (None, item("${typo}"), ""),
        (3, item("${typo}"), ""),
        (0, item(name="renamed", label="other"), ""),
        (0, {ITEM: "[]"}, ""),
        (0, {"composed/a.yaml": bundle("a")}, "bc"),
        (0, policy(mode="warn", pods={"deny": ["latestTag"]}), "abc"),
        (0, {ITEM: "a: ["}, "abc"),
    ],
)
def test_what_is_meant_or_within_the_limit_or_takes_nothing_is_not_held(most, change, left):
    cluster = Simulated(fleet(most)).push(change)
    assert (cluster.held, having(cluster)) == ([], left)


def test_at_zero_one_file_that_does_not_parse_is_held_and_the_teams_members_still_change():
    members = {"teams/a.yaml": fleet()["teams/a.yaml"].replace("a-group", "others")}
    cluster = Simulated(fleet(0)).push({"bundles/a/jenkins.yaml": "jenkins: [oops"}, members)
    assert (cluster.held, cluster.written) == (["PodTemplates a (go)"], ["Team a"])


def test_a_label_that_brings_a_team_under_a_policy_is_held():
    strict = policy(teamSelector={"matchLabels": {"tier": "strict"}}, pods={"deny": ["latestTag"]})
    cluster = Simulated(fleet(), strict).push(labelled(fleet(), tier="strict"))
    assert (cluster.held, cluster.written) == (ALL, [])


def test_a_hold_ends_when_all_is_mended_and_not_when_most_is():
    cluster = Simulated(fleet()).push(NO_LATEST)
    assert cluster.push({"composed/a.yaml": bundle("a")}).held == ALL[1:]
    cluster.push(item("maven:3"))
    assert (cluster.problems, having(cluster), "TeamPolicy standard" in cluster.written) == ([], "bc", True)


def test_an_approval_covers_no_other_loss():
    cluster = Simulated(fleet()).push(item("${typo}"))
    cluster.present = cluster.present._replace(approval=approval_of(cluster.held))
    cluster.push(own("a", "${typo}"))
    assert (cluster.held, cluster.written) == (["PodTemplates a (go, maven)", *ALL[1:]], [])
    many = [f"t{n}" for n in range(9)]
    assert loss_title("a", [*many, "x"]) != loss_title("a", [*many, "y"])


def test_one_approval_covers_a_loss_and_the_deletions_that_wait_with_it():
    old = policy("old", pods={"deny": ["hostPath"]})
    cluster = Simulated(fleet(), old).push(dict.fromkeys(old), NO_LATEST)
    assert (cluster.held, cluster.written) == ([*ALL, "TeamPolicy old"], [])
    assert (cluster.approve().problems, list(cluster.present.objects["TeamPolicy"])) == ([], ["standard"])


def test_a_team_that_is_ready_for_a_held_policy_does_not_lose_by_the_old_one():
    def allowing(*images):
        return policy(pods={"allowedImages": list(images)})

    cluster = Simulated(fleet(1), allowing("docker.io/**"))
    moved = own("a", "new.example.com/go:1") | tenant("d", [template("go", "go:1")])
    cluster.push(allowing("new.example.com/*", "docker.io/library/maven"), moved)
    assert cluster.held == ["PodTemplates b (go)", "PodTemplates c (go)", "TeamChange a", "TeamChange d"]
    assert (having(cluster, "go"), having(cluster.approve(), "go")) == ("abc", "a")


def test_a_policy_or_setting_that_causes_no_loss_goes_ahead():
    cluster = Simulated(fleet()).push(item("${typo}"), policy(pods={"deny": ["hostPath"]}), limit(1))
    assert (cluster.held, cluster.written) == (ALL, ["PlatformSettings default", "TeamPolicy standard"])


def test_an_exemption_that_expires_holds_nothing():
    exempt = [exemption("latestTag", name, until="2027-01-01") for name in "abc"]
    cluster = Simulated(fleet(0), policy(pods={"deny": ["latestTag"]}, exemptions=exempt))
    cluster.present = cluster.present._replace(today=date(2027, 2, 1))
    assert (cluster.push(policy(pods={"deny": ["latestTag", "hostPath"]}, exemptions=exempt)).held) == []


def answer(cluster, files):
    for name in "abc":
        url = f"https://git.example.com/{name}.git"
        tree = FileTree(snapshot_of(files), f"{url}//")
        cluster.remotes = cluster.remotes | {Remote(url, "HEAD", f"team-{name}", None): tree}
    return cluster


THEIRS = {"jenkins.yaml": jenkins([template("go", "go:1")]), "variables.yaml": "tag: '3'"}


def with_own_repositories(most):
    cluster = answer(Simulated(fleet(most)), THEIRS)
    sources = {name: {"gitSource": {"repoURL": f"https://git.example.com/{name}.git"}} for name in "abc"}
    composed = {f"composed/{name}.yaml": bundle(name, each, USES_ITEM) for name, each in sources.items()}
    hosts = settings(holdTemplateLoss=most, allowedBundleHosts=["git.example.com"])
    cluster.push(composed, item("maven:${tag}"), {"settings.yaml": hosts})
    assert (having(cluster), cluster.problems) == ("abc", [])
    return cluster


@pytest.mark.parametrize(
    ("theirs", "lost"), [({"jenkins.yaml": "a: ["}, "go"), ({"variables.yaml": "other: x"}, "maven")]
)
def test_a_tenants_own_repository_holds_nothing(theirs, lost):
    cluster = answer(with_own_repositories(0), THEIRS | theirs).push()
    assert (cluster.held, having(cluster, lost)) == ([], "")


def test_a_catalog_item_is_held_in_bundles_that_also_read_another_repository():
    cluster = with_own_repositories(2).push(item("maven:${tga}"))
    assert (cluster.held, having(cluster)) == (ALL, "abc")
    remotes, cluster.remotes, cluster._composed = cluster.remotes, {}, {}
    cluster.restart()
    assert cluster.push().held == ALL
    cluster.remotes = remotes
    assert (cluster.push(item("maven:${gat}")).held, having(cluster)) == (ALL, "abc")
    assert (cluster.push(item("maven:${tag}")).problems, having(cluster)) == ([], "abc")
    assert having(cluster.push(item("maven:${tga}")).approve()) == ""


def test_bundles_that_are_composed_one_by_one_do_not_slip_through():
    cluster = with_own_repositories(2)
    remotes = cluster.remotes
    for answered in (1, 2, 3):
        cluster.remotes = dict(list(remotes.items())[:answered])
        assert having(cluster.push(item("maven:${tga}"))) == "abc"
    assert cluster.held == ALL


def test_a_tenant_can_mend_in_its_own_repository_what_a_held_policy_would_refuse():
    cluster = answer(with_own_repositories(2), THEIRS | {"variables.yaml": "tag: latest"}).push()
    assert cluster.push(NO_LATEST).held == ALL
    assert (answer(cluster, THEIRS).push().problems, having(cluster)) == ([], "abc")


def test_a_loss_by_a_policy_does_not_hide_one_by_the_catalog_in_such_a_bundle():
    cluster = with_own_repositories(2).push(
        item("maven:${tga}"), policy(pods={"allowedImages": ["docker.io/library/maven"]})
    )
    assert cluster.held == [f"PodTemplates {name} (go, maven)" for name in "abc"]
    assert (having(cluster), having(cluster, "go")) == ("abc", "abc")


def test_a_member_is_told_only_of_its_own_teams_loss():
    repo = {"metadata": {}, "spec": {}, "status": {"heldDeletions": [*ALL, "TeamChange d", "Team e"]}}
    told = {
        name: [each.message for each in standings(repo, lambda team, name=name: name in (team, "all"))]
        for name in ("a", "z", "all")
    }
    assert told["a"] == [
        "Template loss in 1 Team held: PodTemplates a (maven). Mend or revert the commit that causes this, or approve"
    ]
    assert told["z"] == []
    assert told["all"][0].startswith("1 deletion and template loss in 3 Teams and changes to 1 Team held: ")


def test_a_policy_stays_while_the_one_that_replaces_it_is_held():
    quota = {"resourceQuota": {"hard": {"pods": 5}}}
    old = policy("old", mode="warn", pods={"deny": ["latestTag"]}, namespaces=quota)
    new = policy("new", pods={"deny": ["latestTag"]}, namespaces=quota)
    cluster = Simulated(fleet(), old).push(dict.fromkeys(old), new)
    assert (cluster.held, cluster.written) == ([*ALL, "TeamPolicy old"], [])
    assert (cluster.approve().problems, list(cluster.present.objects["TeamPolicy"])) == ([], ["new"])


@pytest.mark.parametrize(("denied", "more"), [("latestTag", {}), ("hostPath", item("${typo}"))])
def test_a_hold_does_not_part_a_selector_from_the_labels_that_change_with_it(denied, more):
    def tier(name, deny):
        rules = policy(teamSelector={"matchLabels": {"tier": name}}, pods={"deny": [deny]})
        return labelled(fleet() | tenant("d", [template("go", "go:1")]), tier=name) | rules

    cluster = Simulated(tier("old", "hostPath")).push(tier("new", denied), more)
    assert (cluster.held, cluster.written) == ([*ALL, "TeamChange d"], [])
    assert (cluster.approve().problems, having(cluster)) == ([], "")


def test_a_policy_stays_while_its_new_name_has_an_error():
    old = policy("old", pods={"deny": ["latestTag"]})
    cluster = Simulated(fleet(None), old).push(dict.fromkeys(old), policy("new", pods={"deny": ["latest"]}))
    assert (cluster.written, having(cluster)) == ([], "")
    cluster.push(policy("new", pods={"deny": ["latestTag"]}))
    assert (list(cluster.present.objects["TeamPolicy"]), cluster.problems) == (["new"], [])
