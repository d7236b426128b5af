import contextlib
import json

import pytest
import yaml

from tests.support.browser import chromium
from tests.support.driven import DrivenController
from tests.support.forked import ForkedInstallation
from tests.support.gitea import Gitea
from tests.support.planes import control_plane
from tests.support.platform import CONTROLLER_FLAGS, DEVELOPER_TOKEN, Platform
from tests.support.proxy import ApiProxy
from tests.support.repos import team
from tests.support.waiting import eventually

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "resources": [{"group": "coordination.k8s.io"}]},
        {"level": "Request", "resources": [{"group": "authorization.k8s.io"}]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


@pytest.fixture(scope="package")
def running_platform(tmp_path_factory):
    folder = tmp_path_factory.mktemp("control-plane")
    (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
    flags = [f"--audit-policy-file={folder / 'audit.json'}", f"--audit-log-path={folder / 'audit.log'}"]
    users = [f"{DEVELOPER_TOKEN},developer,3,payments-group"]
    with (
        control_plane(folder, *flags, users=users) as plane,
        ForkedInstallation(plane) as product,
    ):
        yield Platform(product)


@pytest.fixture
def platform(running_platform, tmp_path):
    running_platform.begin(tmp_path / "config-repo")
    log = running_platform.controller.log
    start = log.stat().st_size
    yield running_platform
    written = log.read_bytes()[start:].decode()
    print(written[-6000:])
    assert "Traceback" not in written


@pytest.fixture
def proxy(platform, request):
    """The controller, behind a proxy. The parameter holds more flags."""
    platform.controller.stop()
    with contextlib.closing(ApiProxy(platform.plane)) as proxy:
        kubeconfig = proxy.kubeconfig(platform.product.kubeconfigs["controller"])
        platform.controller = platform.product.start_controller(
            *CONTROLLER_FLAGS, *getattr(request, "param", ()), KUBECONFIG=str(kubeconfig)
        )
        try:
            platform.controller.wait_until_ready()
            yield proxy
        finally:
            platform.controller.stop()


@pytest.fixture(scope="module")
def viewer(running_platform):
    return {"Authorization": f"Bearer {running_platform.product.viewer_token()}"}


@pytest.fixture(scope="package")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"))
    yield server
    server.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(platform, browser):
    clipboard = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=platform.controller.url, permissions=clipboard) as context:
        page = context.new_page()
        complaints, origins = [], set()
        page.on("pageerror", complaints.append)
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and complaints.append(message.text),
        )
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield page
    assert (complaints, len(origins)) == ([], 1)


@pytest.fixture
def clock(platform):
    platform.controller.stop()
    controller = DrivenController(platform.product.kubeconfigs["controller"])
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture
def bypass(platform):
    """Removes the webhook, by the command in the docs, and returns how to put it back."""

    def is_called():
        return (
            platform.api.call("POST", "teams", "", yaml.safe_load(team("a", namespaces=[])), "?dryRun=All")[0]
            == 400
        )

    def restore():
        platform.product.install()
        eventually(is_called)

    platform.kubectl("delete", "validatingwebhookconfiguration", "varroa-gitops")
    eventually(lambda: not is_called())
    yield restore
    restore()
