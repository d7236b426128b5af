"""`history` tells who did what, and `pin` names one commit."""

import json
import re
import time
from datetime import datetime

from playwright.sync_api import expect

from tests.cluster.test_clouds import Borrower
from tests.cluster.test_dashboard import request
from tests.cluster.test_dashboard_in_a_browser import MARKUP
from tests.support.platform import DEVELOPER_TOKEN
from tests.support.repos import CELL, cell, shared_cloud, team, tenant, write_files
from tests.support.waiting import eventually

RELEASES, JOURNAL = "varroa-system/varroa-releases", "varroa-system/varroa-journal"


def push_as(platform, author, *parts):
    """The commit's version."""
    write_files(platform.repo.folder, *parts)
    platform.repo.git("add", "--all")
    platform.repo.git("commit", "--message=Change", f"--author={author} <a@example.com>")
    platform.connect(interval="1h")
    return platform.sync().status["observedVersion"]


def history(platform, *arguments):
    return json.loads(platform.cli("history", *arguments, "--format", "json").stdout)


def story(platform, length, *arguments):
    """Oldest first, once it has that many entries."""

    def entries():
        found = history(platform, *arguments)["journal"]
        assert len(found) == length, found
        return found[::-1]

    return eventually(entries)


def who(entries):
    return [(each["kind"], each["by"], each["version"]) for each in entries]


def named(name):
    return {"payments.yaml": team("payments", displayName=name)}


def test_a_held_deletion_is_put_down_to_its_own_commit_across_a_restart(platform, page):
    doomed = {f"doomed{n}.yaml": team(f"doomed{n}") for n in range(8)}
    first = push_as(platform, "founder", named("typo"), doomed)
    deleting = push_as(platform, "editor", dict.fromkeys(doomed))
    fixing = push_as(platform, "fixer", named("right"))
    story(platform, 3)
    platform.controller.stop()
    since = len(platform.audit())
    platform.start_controller()
    assert platform.sync().status["heldBy"] == [deleting]
    assert not [write for write in platform.writes(since) if "configmaps" in write]

    assert re.search(r"or approve\. Caused by editor, since \d{4}-", platform.cli("status", code=1).stdout)
    assert f"Version {deleting} removed" in platform.cli("approve").stdout
    entries = story(platform, 5)
    assert who(entries) == [
        ("release", "founder", first),
        ("hold", "editor", deleting),
        ("release", "fixer", fixing),
        ("approval", "admin", deleting),
        ("release", "editor", deleting),
    ]
    assert [len(each["objects"]) for each in entries] == [9, 8, 1, 8, 8]
    blocking = push_as(platform, "breaker", {"payments.yaml": team("payments", roleRef="x")})
    platform.cli("pause", "--reason", MARKUP)
    assert who(story(platform, 4, "payments"))[2:] == [
        ("blocked", "breaker", blocking),
        ("pause", "admin", ""),
    ]

    page.set_viewport_size({"width": 320, "height": 700})
    page.set_extra_http_headers({"Authorization": f"Bearer {platform.product.viewer_token()}"})
    page.goto(f"{platform.controller.url}/history")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    hold = page.get_by_role("row").filter(has_text="were held")
    expect(hold.locator("time")).to_have_text(re.compile("just now|1 minute ago"))
    expect(hold.get_by_title(entries[1]["at"])).to_be_visible()
    assert "doomed7" not in hold.inner_text()
    hold.get_by_text("and 2 more").click()
    assert "doomed7" in hold.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    seen = request(platform.controller, "/history", {"Authorization": f"Bearer {DEVELOPER_TOKEN}"})[1]
    assert "Paused the sync" in seen
    assert ("was not applied" in seen, re.findall("doomed|editor|Shop|by admin", seen)) == (True, [])


def test_a_pin_names_one_commit_and_a_rollback_is_the_doing_of_who_pinned(platform):
    old = push_as(platform, "founder", named("old"))
    platform.repo.commit(named("never released"))
    skipped = f"2.{platform.repo.git('rev-parse', 'HEAD')[:12]}"
    new = push_as(platform, "editor", named("new"))

    before = platform.config_repo()
    for ref in ("0123456789ab", f"9{skipped}"):
        assert f"{ref} was not pinned" in platform.cli("pin", ref, code=1).stderr
    after = platform.config_repo()
    assert (after["spec"], after.status) == (before["spec"], before.status)
    assert after["metadata"]["annotations"] == before["metadata"]["annotations"]

    platform.cli("pin", "main")
    platform.repo.commit(named("newest"))
    assert platform.sync().status["version"] == new
    platform.cli("pin", old)
    assert platform.sync().status["version"] == old
    assert who(story(platform, 5))[2:] == [
        ("pin", "admin", new),
        ("pin", "admin", old),
        ("rollback", "admin", old),
    ]

    platform.cli("pause")
    assert "the sync is paused" in platform.cli("pin", skipped).stdout
    assert platform.config_repo()["spec"]["pin"].startswith(skipped[2:])

    platform.controller.stop()
    platform.cli("resume")
    assert "no controller is running" in platform.cli("pin", "main").stdout
    platform.start_controller()
    eventually(lambda: platform.config_repo()["spec"]["pin"] == platform.repo.git("rev-parse", "HEAD"))
    assert json.loads(platform.config_repo()["metadata"]["annotations"]["varroa.dev/pinned"])["by"] == "admin"
    platform.cli("unpin")
    assert "varroa.dev/pinned" not in platform.config_repo()["metadata"]["annotations"]
    eventually(lambda: "admin: Unpinned" in platform.cli("history").stdout)
    assert "admin: Resumed the sync" in platform.cli("history").stdout


def test_a_promotion_is_signed_and_takes_a_version(platform):
    old, new = push_as(platform, "founder", named("old")), push_as(platform, "editor", named("new"))
    platform.connect(trigger="manual")
    platform.cli("promote", old)
    assert who(story(platform, 4))[1:] == [
        ("release", "editor", new),
        ("promotion", "admin", ""),
        ("rollback", "admin", old),
    ]


def test_an_evacuation_and_all_its_moves_are_two_entries(platform):
    push_as(platform, "founder", CELL, *map(tenant, "abc"))
    platform.cli("pause", "a")
    platform.cli("resume", "a")
    version = push_as(
        platform, "editor", {"cells/lts-1.yaml": cell(evacuate=True), "two.yaml": cell("lts-2")}
    )
    moved = {f"Team {name}": "from jenkins/lts-1 to jenkins/lts-2" for name in "abc"}
    eventually(lambda: history(platform)["journal"][0]["objects"] == moved)
    assert who(story(platform, 6))[1:] == [
        ("pause", "admin", ""),
        ("resume", "admin", ""),
        *((kind, "editor", version) for kind in ("release", "evacuation", "move")),
    ]


def test_a_release_that_takes_a_while_is_listed_before_what_it_causes(platform, proxy):
    push_as(platform, "founder", CELL)
    proxy.stalled = "cells/lts-2"
    platform.repo.commit({"cells/lts-1.yaml": cell(evacuate=True), "two.yaml": cell("lts-2")})
    platform.cli("sync")
    began = datetime.fromisoformat(story(platform, 2)[-1]["at"])
    eventually(lambda: time.time() > began.timestamp() + 1)
    proxy.caught_up.set()
    assert [each["kind"] for each in story(platform, 3)] == ["release", "release", "evacuation"]


def test_a_cloud_is_removed_only_when_its_last_lease_has_ended(platform):
    push_as(platform, "founder", {"m1.yaml": cell("m1"), "c1.yaml": shared_cloud("c1")})
    Borrower(platform, "m1").lease("c1", "running")
    platform.cli("cloud", "offline", "c1")
    removing = push_as(platform, "editor", {"c1.yaml": None})
    eventually(lambda: platform.seen("sharedclouds", "c1").reason == "LeasesHeld")
    push_as(platform, "fixer", named("unrelated"))
    assert "removed" not in platform.cli("history").stdout
    platform.api.delete("pods", "shared-c1/running")
    last = story(platform, 3)[-1]
    assert (last["by"], last["version"], last["objects"]) == (
        "editor",
        removing,
        {"SharedCloud c1": "removed"},
    )


def test_a_log_that_cannot_be_read_is_copied_and_reported(platform):
    push_as(platform, "founder", named("one"), {"other.yaml": team("other")})
    platform.api.patch("configmaps", RELEASES, {"binaryData": {"content.json.gz": "AAAA"}})
    logged = eventually(lambda: platform.config_repo().condition("Logged"))
    [copy] = platform.api.list("configmaps", "varroa-system", "varroa.dev/damaged-copy-of")
    assert (logged["status"], copy["binaryData"]) == ("False", {"content.json.gz": "AAAA"})
    assert copy["metadata"]["name"] in logged["message"]
    platform.api.delete("configmaps", f"varroa-system/{copy['metadata']['name']}")
    eventually(lambda: not platform.config_repo().condition("Logged"))

    # Without its label it is in no cache, and is still not taken for empty.
    push_as(platform, "editor", named("two"))
    platform.api.patch("configmaps", RELEASES, {"metadata": {"labels": None}})
    push_as(platform, "fixer", named("three"))
    assert [(each["author"], each["changes"]) for each in history(platform)["releases"]] == [
        (author, {"Team payments": "changed"}) for author in ("fixer", "editor")
    ]


def test_a_damaged_journal_is_copied_and_reported_and_loses_no_release(platform):
    first = push_as(platform, "founder", named("one"))
    platform.cli("pause", "payments")
    story(platform, 2)
    platform.api.patch("configmaps", JOURNAL, {"binaryData": {"content.json.gz": "AAAA"}})
    eventually(lambda: "varroa-journal-damaged" in platform.cli("status").stdout)
    [copy] = platform.api.list("configmaps", "varroa-system", "varroa.dev/damaged-copy-of")
    assert copy["binaryData"] == {"content.json.gz": "AAAA"}
    platform.cli("resume", "payments")
    assert who(story(platform, 3)) == [
        ("release", "founder", first),
        ("pause", "admin", ""),
        ("resume", "admin", ""),
    ]
