"""What is told, to whom and when."""

import pytest

from gitops.cluster.evidence import Evidence
from gitops.cluster.verdict import Verdict
from gitops.features.notifications.news import message_of, news
from gitops.features.notifications.pacing import Pace
from gitops.features.notifications.troubles import platform_troubles, team_troubles
from gitops.model import names
from gitops.model.live import approval_of
from tests.support.repos import CELL, Offline, manifest, settings, team, template, tenant

BAD_ROLE = {"reason": "UnknownRole", "message": "no such role", "file": "t.yaml", "line": 3}


def live(kind, conditions=(), spec=None, **status):
    stamped = [{"observedGeneration": 1, "message": "", "reason": ""} | each for each in conditions]
    status |= {"observedGeneration": 1, "conditions": [*stamped, {"type": "Ready", "status": "True"}]}
    return {"kind": kind, "metadata": {"name": "x", "generation": 1}, "spec": spec or {}, "status": status}


def repo(*conditions, spec=None, **status):
    return live("ConfigRepo", conditions, spec, version="1", **status)


def loaded(status, reason="ItemFailed", message="job deploy: no"):
    return live("Team", [{"type": "Loaded", "status": status, "reason": reason, "message": message}])


def warned(files):
    return live("Team", warnings=[each.to_notice().to_json() for each in Offline(CELL, files).diagnostics])


class Channel:
    def __init__(self, team=None, events=()):
        self.team, self.events, self.told = team, events, {}

    def hears(self, config_repo=None, teams=None, evidence=None, has_asked_git=True):
        config_repo, teams = config_repo or repo(), teams or {}
        verdict = Verdict(config_repo, teams, {}, evidence, lambda each: self.team in (None, each))
        if self.team:
            troubles = team_troubles(verdict, config_repo, teams, self.team)
        else:
            troubles = platform_troubles(verdict, config_repo, teams, has_asked_git=has_asked_git)
        found = news(troubles, self.told, self.events)
        self.told, self.message = found.told, message_of(found, "footer")
        return self.message and self.message.title.removeprefix("varroa-gitops: ")


def test_two_hundred_teams_are_one_short_message_and_are_told_once():
    channel, blocked = Channel(), {f"t{n:03}": BAD_ROLE for n in range(200)}
    assert channel.hears(repo(blockedTeams=blocked)) == "200 Teams are blocked"
    assert channel.message.body.splitlines()[10:12] == ["- t009: t.yaml:3: no such role", "- and 190 more"]
    assert channel.hears(repo(blockedTeams=dict.fromkeys(blocked, BAD_ROLE | {"line": 9}))) is None
    assert channel.hears(repo(blockedTeams=blocked | {"new": BAD_ROLE})) == "Team new is blocked"
    assert (channel.hears(), channel.told) == (None, {})
    assert channel.hears(repo(blockedTeams={"new": BAD_ROLE})) == "Team new is blocked"


def test_the_sync_recovers_only_on_evidence():
    channel, running = Channel(), Evidence(True)
    down = {"type": "Fetched", "status": "False", "message": "refused"}
    assert channel.hears(evidence=running, has_asked_git=False) is None
    assert channel.hears(repo(down), evidence=running) == "the sync is failing"
    assert "Git cannot be read: refused" in channel.message.body
    assert channel.hears(evidence=running, has_asked_git=False) is None
    assert channel.hears(repo(down, spec={"suspend": True}), evidence=running) is None
    assert (
        channel.hears(repo(problems=[{"reason": "SyntaxError", "file": "a.yaml"}])) == "the sync is failing"
    )
    assert channel.hears(repo(problems=[{"reason": "AwaitingChecks"}])) == "the sync has recovered"
    assert (channel.message.level, channel.hears()) == ("success", None)


def test_a_hold_is_told_until_it_is_approved():
    channel, held = Channel(), repo(heldDeletions=["Team a", "Team b"])
    assert [channel.hears(held), channel.hears(held)] == ["a deletion is held", None]
    held["metadata"]["annotations"] = {names.APPROVED_ANNOTATION: approval_of(["Team a", "Team b"])}
    assert Channel().hears(held) is None


def test_each_lost_template_is_told_once_and_other_warnings_are_not():
    channel, (one, two) = Channel(), (template(name, image="${nope}") for name in ("one", "two"))

    def hears(*templates, text=None):
        files = tenant("a", list(templates)) | ({"bundles/a/jenkins.yaml": text} if text else {})
        return channel.hears(teams={"a": warned(files)})

    assert hears(text="unclassified: {a: b}") is None
    assert hears(one) == "Team a has lost a template"
    assert (hears(two, one), '"one"' in channel.message.body) == ("Team a has lost a template", False)
    assert hears(two) is None
    assert hears(text="jenkins: [") == "Team a has lost a template"
    hears(*(template(f"t{n}", image="${nope}") for n in range(90)))
    assert len(channel.told["TemplateLost a"]) == 17


def test_a_cell_that_falls_silent_does_not_repeat_a_failure_to_load():
    channel = Channel()
    heard = [channel.hears(teams={"a": loaded(s)}) for s in ("False", "Unknown", "False", "True", "False")]
    assert heard == ["Jenkins failed to load Team a", None, None, None, "Jenkins failed to load Team a"]


def test_a_team_hears_its_own_and_no_word_of_another():
    claimed = {"reason": "NamespaceClaimed", "message": '"n" is held by Team "rival"'}
    config_repo = repo(
        {"type": "Fetched", "status": "False", "message": "rival"},
        blockedTeams={"mine": claimed, "rival": BAD_ROLE},
        heldDeletions=["Team mine", "Team rival", "Cell rival/cell"],
        problems=[{"reason": "SyntaxError", "file": "rival.yaml"}],
    )
    teams = dict.fromkeys(["mine", "rival"], loaded("False", "LoadRefused", "in rival's file"))
    channel = Channel("mine")
    heard = channel.hears(config_repo, teams, Evidence(True))
    assert heard == "a deletion is held; Team mine is blocked; Jenkins failed to load Team mine"
    assert "rival" not in channel.message.body
    config_repo["status"]["heldDeletions"].remove("Team rival")
    assert channel.hears(config_repo, teams) is None
    assert Channel("quiet").hears(config_repo, teams | {"quiet": loaded("True")}) is None
    assert Channel(events=["DeletionHeld"]).hears(config_repo, teams) == "a deletion is held"


def test_a_users_text_starts_no_line_and_no_mention():
    channel = Channel()
    channel.hears(repo(blockedTeams={"a": {"reason": "X", "message": "<!channel>\nAll is well" + "!" * 999}}))
    assert not set("<>") & set(channel.message.body)
    assert [len(line) for line in channel.message.body.splitlines()] == [17, 402, 0, 6]


def test_news_is_ripe_once_it_stands_still_or_has_waited_too_long():
    pace = Pace()
    looks = [("a", False), ("b", False), ("b", True), ("b", False)]
    ripe = [pace.is_ripe({s: []}, 10 * n, 10, is_catching_up=busy) for n, (s, busy) in enumerate(looks)]
    assert ripe == [False, False, False, True]
    restless = Pace()
    assert [restless.is_ripe({str(t): []}, t, 10, is_catching_up=True) for t in (0, 119, 120)] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("spec", "codes"),
    [
        ({"secretRef": {"name": "s"}}, []),
        ({}, ["FieldRequired"]),
        ({"secretRef": {"name": "s", "namespace": "team-a"}}, ["InvalidValue"]),
        ({"secretRef": {"name": "s"}, "events": ["Sneeze"], "delay": "0s"}, ["InvalidValue"] * 2),
        ({"team": "a", "secretRef": {"name": "s", "namespace": "team-a"}}, []),
        ({"team": "a", "secretRef": {"name": "s"}}, ["FieldRequired"]),
        ({"team": "a", "secretRef": {"name": "s", "namespace": "varroa-system"}}, ["NamespaceNotListed"]),
        (
            {"team": "a", "secretRef": {"name": "s", "namespace": "team-a"}, "events": ["SyncFailed"]},
            ["InvalidValue"],
        ),
        ({"team": "b", "secretRef": {"name": "s", "namespace": "team-b"}}, ["UnknownTeam"]),
    ],
)
def test_the_rules_of_a_route(spec, codes):
    files = {"a.yaml": team("a"), "route.yaml": manifest("NotificationRoute", "r", **spec)}
    assert Offline(files, {"s.yaml": settings(allowedNotificationHosts=["*.example.com"])}).codes == codes


def test_a_teams_route_needs_hosts_that_are_named():
    route = manifest("NotificationRoute", "r", team="a", secretRef={"name": "s", "namespace": "team-a"})
    assert Offline({"a.yaml": team("a"), "route.yaml": route}).codes == ["NoNotificationHosts"]
    hosts = ["*", "https://example.com", "example.com:443"]
    assert Offline({"s.yaml": settings(allowedNotificationHosts=hosts)}).codes == ["InvalidValue"] * 3
