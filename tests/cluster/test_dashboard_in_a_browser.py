import contextlib
import signal

import pytest
from playwright.sync_api import expect

from gitops.localcluster.processes import answers, free_port
from tests.support.builds import Agent
from tests.support.jenkins_double import CREDENTIALS, JenkinsDouble
from tests.support.platform import DEVELOPER_TOKEN
from tests.support.repos import CELL, cell, dump, jenkins, team, template, tenant
from tests.support.waiting import eventually

MARKUP = '<img src=x onerror="document.title=1"><b>Shop</b>'


def test_by_keyboard_a_developer_logs_in_searches_opens_a_team_and_copies_a_label(platform, page):
    platform.push(
        CELL, tenant(templates=[template("golang", yaml="${HOME}"), template("node")]), tenant("search")
    )
    page.goto("/teams")
    expect(page.get_by_label("Kubernetes token")).to_be_focused()
    page.keyboard.insert_text(platform.product.viewer_token())
    page.keyboard.press("Enter")

    def tab_to(locator):
        locator.wait_for()
        for _ in range(30):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("the keyboard cannot reach it")

    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("payments-golang\n")
    expect(page.locator(".match")).to_contain_text("was skipped")
    expect(page.locator(".match")).to_contain_text("bundles/payments/jenkins.yaml:10")
    tab_to(page.get_by_role("link", name="payments", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_text("write a shell variable as $HOME")).to_be_visible()
    tab_to(page.get_by_role("button", name="Copy agent { label 'payments-node' }"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "agent { label 'payments-node' }"
    assert page.evaluate("document.cookie") == ""


def test_a_pushed_commit_appears_without_a_reload_and_markup_stays_text(platform, page):
    platform.push(CELL, tenant())
    page.goto(f"/login#token={platform.product.viewer_token()}")
    expect(page.get_by_role("heading", name="Git and the cluster agree")).to_be_visible()
    assert "token" not in page.url
    page.evaluate("window.neverReloaded = true")

    shop = team("shop", displayName=MARKUP, namespaces=["absent"], provisionNamespaces=False)
    commit = platform.repo.commit(
        {"shop.yaml": shop, "bundles/payments/jenkins.yaml": jenkins([{"name": MARKUP, "label": 1}])}
    )
    expect(page.get_by_text(f"2.{commit[:12]}", exact=True)).to_be_visible()
    expect(page.get_by_text(MARKUP, exact=True)).to_be_visible()
    assert page.evaluate("window.neverReloaded")
    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert page.locator("main img, main b").count() == 0

    assert platform.controller.stop(grace=5) == 0
    expect(page.get_by_text("This page has lost its connection")).to_be_visible()


def test_running_and_waiting_follow_the_claims_without_a_reload(platform, page):
    platform.push(CELL, tenant(concurrencyLimits=[{"name": "deploys", "jobs": ["**"], "max": 1}]))
    agent = Agent(platform, "payments")
    page.goto(f"/login#token={platform.product.viewer_token()}")
    page.wait_for_url("/")
    page.goto("/teams/payments")
    agent.claim("1", "first")
    agent.claim("2", MARKUP)
    expect(page.locator("#running")).to_contain_text("first")
    expect(page.locator("#waiting")).to_contain_text(MARKUP)
    agent.must("DELETE", "claims/1")
    expect(page.locator("#running")).to_contain_text(MARKUP)
    expect(page.locator("#waiting")).to_contain_text("None.")


def log_in(page, token, path):
    page.goto(f"/login?next={path}#token={token}")
    page.wait_for_url(path)


def test_a_deploy_starts_once_can_be_withdrawn_and_never_takes_the_focus(platform, page):
    job = {"name": "deploy", "repoURL": "https://git.example.com/x.git", "branch": "main"}
    files = {
        "bundles/payments/bundle.yaml": "{jcasc: [jenkins.yaml], jobs: [jobs.yaml]}",
        "bundles/payments/jobs.yaml": dump([job]),
    }
    limits = [{"name": "deploys", "jobs": ["**"], "max": 1}]
    platform.api.ensure_namespace("jenkins")
    platform.put_secret("jenkins/api", CREDENTIALS)
    with contextlib.closing(JenkinsDouble()) as double:
        builds = double.job("payments/deploy").builds
        files["cells/lts-1.yaml"] = cell(jenkinsUrl=double.url, apiTokenSecretRef={"name": "api"})
        platform.push(tenant(templates=[template("a"), template("b")], concurrencyLimits=limits), files)
        agent = Agent(platform, "payments")
        agent.claim("gate")
        log_in(page, DEVELOPER_TOKEN, "/teams/payments")
        start, withdraw = (
            page.get_by_role("button", name=f"{verb} deploy") for verb in ("Start", "Withdraw")
        )

        copy = page.get_by_role("button", name="Copy agent { label 'payments-b' }")
        copy.focus()
        platform.push({"bundles/payments/jenkins.yaml": jenkins([template("b")])})
        expect(page.get_by_text("payments-a", exact=True)).to_have_count(0)
        expect(copy).to_be_focused()
        platform.push({"bundles/payments/jenkins.yaml": jenkins([template("c")])})
        expect(page.locator("main")).to_be_focused()

        form = start.evaluate("button => Object.fromEntries(new FormData(button.form, button))")
        start.dblclick()
        expect(page.get_by_text("Asked for", exact=True)).to_be_visible()
        assert page.request.post("/start", form=form).ok
        assert len(platform.api.list("leases", selector="varroa.dev/claim")) == 2

        waiting = {"team": "payments", "start": withdraw.get_attribute("value")}
        onlooker = {"Authorization": f"Bearer {platform.product.viewer_token()}"}
        assert page.request.post("/withdraw", form=waiting, headers=onlooker).status == 404
        withdraw.click()
        expect(page.locator("#waiting")).to_contain_text("None.")
        agent.must("DELETE", "claims/gate")
        expect(page.locator("#running")).to_contain_text("None.")
        assert double.queue == {}

        start.click()
        eventually(lambda: double.queue)
        double.leave_queue(1)
        builds[1].update(building=False, result="SUCCESS")
        expect(page.get_by_text("deploy #1 SUCCESS")).to_be_visible()
        expect(start).to_be_visible()
        assert len(double.queue) == 1


def test_a_page_notices_a_frozen_controller_and_an_ended_session_and_finds_its_way_back(platform, page):
    platform.push(CELL, tenant())
    log_in(page, DEVELOPER_TOKEN, "/teams/payments")
    lost = page.get_by_text("This page has lost its connection")
    platform.controller.popen.send_signal(signal.SIGSTOP)
    try:
        expect(lost).to_be_visible(timeout=6500)
    finally:
        platform.controller.stop(grace=0)

    # A controller that cannot reach its API server is not able to tell who is asking.
    port, config = int(platform.controller.url.rpartition(":")[2]), platform.product.kubeconfigs["controller"]
    cut_off = platform.repo.folder.parent / "cut-off.kubeconfig"
    cut_off.write_text(config.read_text().replace(platform.plane.url, f"https://127.0.0.1:{free_port()}"))
    platform.controller = platform.product.start_controller(port=port, KUBECONFIG=str(cut_off))
    try:
        eventually(lambda: answers(f"{platform.controller.url}/healthz"))
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("Unavailable")
    finally:
        platform.controller.stop(grace=0)
        platform.api.delete("leases", "varroa-system/varroa-controller")
    platform.start_controller(port=port)
    expect(page.get_by_role("heading", level=1)).to_have_text("payments")

    page.context.clear_cookies()
    platform.push(tenant(templates=[template("node")]))
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.get_by_label("Kubernetes token").fill(DEVELOPER_TOKEN)
    page.keyboard.press("Enter")
    page.wait_for_url("/teams/payments")

    assert page.goto("/no/such/page").status == 404
    expect(page.get_by_role("link", name="Teams")).to_be_visible()
    assert "error" in page.request.get("/api/v1/nothing").json()


def test_the_search_explains_an_agent_once_and_a_live_update_leaves_the_answer(platform, page):
    volume = {"secretVolume": {"secretName": MARKUP, "mountPath": "/s"}}
    platform.push(CELL, tenant(templates=[template("golang"), template("node", volumes=[volume])]))
    page.goto(f"/login#token={platform.product.viewer_token()}")
    page.get_by_role("link", name="Teams", exact=True).wait_for()
    page.goto("/teams/payments")
    start = len(platform.audit())
    page.get_by_role("link", name="Check payments-golang in payments").click()
    expect(page.locator("#agent")).to_contain_text("No fault found")
    platform.push({"bundles/payments/jenkins.yaml": jenkins([template("node", volumes=[volume])])})
    expect(page.locator(".match")).to_contain_text("is on no template")
    assert sum("/pods?" in each["requestURI"] for each in platform.audit(start)) == 1
    page.get_by_role("link", name="Check again").click()
    expect(page.locator("#agent")).to_contain_text("No agent")
    page.goto("/teams?q=payments-node")
    expect(page.locator("#agent")).to_contain_text(MARKUP)
