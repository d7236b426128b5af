import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.builds import Agent
from tests.support.repos import CELL, jenkins, team, template, tenant

MARKUP = '<img src=x onerror="document.title=1"><b>Shop</b>'


@pytest.fixture
def page(platform):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium or "chromium")
        page = browser.new_context(
            base_url=platform.controller.url, permissions=["clipboard-read", "clipboard-write"]
        ).new_page()
        complaints, origins = [], set()
        page.on("pageerror", complaints.append)
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and complaints.append(message.text),
        )
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield page
        browser.close()
    assert (complaints, len(origins)) == ([], 1)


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
