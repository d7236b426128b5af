"""What `plan` says of lost templates and of policies, and what fails it."""

import pytest

from tests.cli.test_offline_commands import run
from tests.cli.test_plan import planned
from tests.support.policies import BREAKING, exemption, labelled, policy
from tests.support.repos import GitRepo, bundle, cell, dump, jenkins, settings, template, tenant

ITEM = "catalog/pod-templates/maven.yaml"
TYPO = {ITEM: dump([template("maven", "maven:${tga}", label="maven java")])}
RULES = {"pods": {"deny": ["privileged"]}}


def fleet(folder, teams, *more):
    files = {"cell.yaml": cell(maxTenants=99), ITEM: dump([template("maven", label="maven java")])}
    for name in (f"t{n:02}" for n in range(teams)):
        inputs = {"gitSource": {"path": f"bundles/{name}"}}, {"itemRef": {"name": "maven"}}
        files |= tenant(name) | {f"composed/{name}.yaml": bundle(name, *inputs)}
    repo = GitRepo(folder / "repo")
    repo.commit(files, *more)
    return repo


def test_one_broken_item_is_told_first_and_once(tmp_path):
    repo = fleet(tmp_path, 30, {"s.yaml": settings(holdTemplateLoss=3)})
    text, markdown = (planned(repo, TYPO, format=each) for each in ("text", "markdown"))
    assert text.splitlines()[:3] == [
        "Lost templates",
        "  30 Teams would lose a pod template: held until `varroa-gitops approve`",
        "  30 Teams would lose the label java: t00, t01, t02, t03, t04, t05, t06, t07 and 22 more",
    ]
    assert markdown.split("### ")[1].startswith("Lost templates")
    for each in (text, markdown):
        assert (each.count("[PodTemplateSkipped]"), len(each.splitlines()) < 70) == (1, True)
    report = planned(repo, TYPO)
    loss = report["templateLoss"]
    assert (loss["teams"], loss["held"], [each["label"] for each in loss["labels"]]) == (
        30,
        True,
        ["java", "maven"],
    )
    assert (len(report["diagnostics"]), len(report["objects"]), report["deletions"]) == (30, 30, [])


def test_a_loss_that_is_not_held_says_why_and_a_removal_is_none(tmp_path):
    repo = fleet(tmp_path, 2)
    assert "no approval is needed, because holdTemplateLoss is not set" in planned(repo, TYPO, format="text")
    assert planned(repo, {ITEM: "[]"})["templateLoss"] == {"teams": 0, "held": False, "labels": []}


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--strict"], 1),
        (["--fail-on", "JobSkipped", "--fail-on", "PodTemplateSkipped"], 1),
        (["--fail-on", "DeletionHeld"], 1),
        (["--fail-on", "JobSkipped"], 0),
    ],
)
def test_flags_fail_it_on_what_is_new(tmp_path, flags, code):
    repo = fleet(tmp_path, 1, {"s.yaml": settings(holdTemplateLoss=0)})
    markdown = planned(repo, TYPO, *flags, code=code, format="markdown")
    assert ("plan: failed" in markdown, "Fails on" in markdown) == (bool(code), bool(code))
    repo.commit(TYPO)
    assert not planned(repo, {}, *flags)["failed"]


def test_an_unknown_code_is_refused(tmp_path):
    result = run("plan", tmp_path, "--base", "HEAD", "--fail-on", "PodTemplateSkiped")
    assert (result.exit_code, 'did you mean "PodTemplateSkipped"?' in result.output) == (2, True)


def test_a_policy_shows_who_would_break_it_and_each_change_to_it(tmp_path):
    repo = fleet(tmp_path, 2, {"bundles/t01/jenkins.yaml": jenkins([BREAKING["privileged"]])})

    def step(change, code=0):
        text = planned(repo, change, code=code, format="text")
        repo.commit()
        assert "No changes" not in text
        return [line.strip() for line in text.partition("Policies\n")[2].partition("\n\n")[0].splitlines()]

    broken = "TeamPolicy standard: privileged would be broken by t01"
    assert step(policy(mode="warn", **RULES)) == [
        "added TeamPolicy standard (warn)",
        "TeamPolicy standard now applies to t00, t01",
        broken,
    ]
    assert step(policy(**RULES), code=1)[1:] == ["TeamPolicy standard goes from warn to enforce", broken]
    exempt = {"exemptions": [exemption("privileged", "t01")]}
    assert step(policy(**RULES, **exempt))[1:] == [
        "TeamPolicy standard gains the exemption of t01 from privileged, with no end: it is needed"
    ]
    assert step(policy(pods={"deny": ["hostPath", "privileged"]}, **exempt))[1:] == [
        "TeamPolicy standard changes pods.deny"
    ]
    assert step(dict.fromkeys(policy()))[0] == "removed TeamPolicy standard (enforce)"


def test_a_team_can_neither_merge_a_violation_nor_leave_the_policy(tmp_path):
    own = {"teams/t00.yaml": tenant("t00")["teams/t00.yaml"]}
    strict = policy(teamSelector={"matchLabels": {"tier": "strict"}}, **RULES)
    repo = fleet(tmp_path, 1, strict, labelled(own, tier="strict"))
    bad = {"bundles/t00/jenkins.yaml": jenkins([BREAKING["privileged"]])}
    for change, code in (
        (bad, "PolicyViolation"),
        (labelled(own, tier="loose"), "BeyondTeam"),
        (own, "BeyondTeam"),
    ):
        report = planned(repo, change, "--as-team", "t00", code=1)
        assert [each["code"] for each in report["diagnostics"]] == [code]
    assert report["policies"][0]["details"] == ["no longer applies to t00"]
