"""Real apprise, against receivers on loopback. An address for any other host is only read, and never sent to."""

import asyncio
import json
import logging
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from gitops.features.notifications.news import Message
from gitops.features.notifications.sending import Sender, deliver, service_for
from gitops.model.diagnostics import Diagnostic
from tests.support.receivers import TOKEN, Mailbox, Webhooks
from webhook.pki import new_authority, new_leaf, to_pem

MESSAGE = Message("A title", "Blocked\n- a: [click](https://example.com) & *more*", "failure")
LOOPBACK = ["127.0.0.1"]
TEAMS = "workflows/abc/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=x"


@pytest.fixture
def hooks():
    with Webhooks() as receiver:
        yield receiver


def test_a_webhook_gets_the_text_as_it_is(hooks):
    assert deliver(hooks.address("ops") + "?+Authorization=abc\n", MESSAGE, LOOPBACK) is None
    [body] = hooks.taken["ops"]
    assert (body["title"], body["message"], body["type"]) == MESSAGE


def test_mail_is_plain_text():
    with Mailbox() as box:
        address = f"mailto://example.com:{box.port}?smtp=127.0.0.1&from=ci@example.com&to=ops@example.com"
        assert deliver(address, MESSAGE, LOOPBACK) is None
    [mail] = box.taken
    assert (mail["Subject"], mail["To"], mail.get_content_type()) == (
        "A title",
        "ops@example.com",
        "text/plain",
    )
    assert mail.get_content().splitlines() == MESSAGE.body.splitlines()


def test_slack_gets_no_markup(hooks, monkeypatch):
    address = "slack://T1/B1/room"
    monkeypatch.setattr(type(service_for(address, None)), "webhook_url", f"http://127.0.0.1:{hooks.port}")
    assert deliver(address, MESSAGE, LOOPBACK) is None
    [body] = hooks.taken["room"]
    assert (body["mrkdwn"], body["attachments"][0]["text"]) == (False, MESSAGE.body.replace("&", "&amp;"))


def test_teams_gets_no_link_and_only_over_trusted_tls(tmp_path, monkeypatch):
    now, pem = datetime.now(UTC), tmp_path / "tls.pem"
    authority = new_authority(now)
    leaf = new_leaf(authority, LOOPBACK, now, timedelta(days=1))
    pem.write_bytes(to_pem([leaf.certificate, authority.certificate]) + leaf.key_pem)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with Webhooks(tls) as hooks:
        address = f"workflows://127.0.0.1:{hooks.port}/abc/signature"
        assert deliver(address, MESSAGE, LOOPBACK).code == "NotificationFailed"
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
        assert deliver(address, MESSAGE, LOOPBACK) is None
    [body] = hooks.taken["invoke"]
    assert ("click" in json.dumps(body), "[click](" in json.dumps(body)) == (True, False)


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://hooks.slack.com/services/T1/B1/C1", "hooks.slack.com"),
        ("https://hooks.slack-gov.com/services/T1/B1/C1", "hooks.slack-gov.com"),
        ("slack://xoxb-1234-1234-abc/#ops", "slack.com"),
        (f"https://prod-1.westus.logic.azure.com:443/{TEAMS}", "*.logic.azure.com"),
        (
            f"https://a.b.environment.api.powerplatform.com/powerautomate/automations/direct/{TEAMS}",
            "*.api.powerplatform.com",
        ),
        ("mailtos://me:pw@gmail.com", "smtp.gmail.com"),
        ("mailtos://me:pw@example.com?smtp=relay.example.net", "relay.example.net"),
        ("jsons://example.com:pw@Hooks.example.net/example.com", "hooks.example.net"),
        ("jsons://notexample.com", "notexample.com"),
    ],
)
def test_the_host_that_counts_is_the_one_that_is_contacted(address, host):
    assert not isinstance(service_for(address, [host]), Diagnostic)
    assert "host" in service_for(address, ["example.com", "*.example.com", "gmail.com", "t1"]).message


@pytest.mark.parametrize(
    "address",
    [
        "",
        "syslog://",
        "dbus://",
        "file:///nowhere",
        "rsyslog://127.0.0.1:{port}",
        "apprise://127.0.0.1:{port}/token",
        "http://127.0.0.1:{port}/plain",
        "json://localhost:{port}/ops",
        "json://127.0.0.1:{port}/ops\njson://localhost:{port}/ops",
        "json://127.0.0.1:{port}/ops?redirect=yes",
        "json://127.0.0.1:{port}/ops?-a=b;ReDirect=yes",
        "json://127.0.0.1:{port}/ops?%2BHost=other",
        "json://127.0.0.1:{port}/ops?method=delete",
        "json://127.0.0.1:{port}/ops?rto=9999",
        "workflows://127.0.0.1:{port}/abc/sig?template=/nowhere",
        "mailto://127.0.0.1:{port}?from=a@example.com&pgppub=/nowhere",
    ],
)
def test_what_a_team_may_not_use(hooks, address):
    assert service_for(address.format(port=hooks.port), LOOPBACK).code == "AddressRefused"
    assert hooks.asked == []


def test_a_failure_says_why_follows_no_redirect_and_shows_no_address(hooks, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    hooks.statuses |= {"moved": 307, "gone": 404}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        others = [f"json://127.0.0.1:{deaf.getsockname()[1]}/{TOKEN}", f"no://{TOKEN}"]
        addresses = [hooks.address("moved"), hooks.address("gone"), *others]
        said = [deliver(address, MESSAGE, None).message for address in addresses]
    assert [each.split()[-1] for each in said] == ["307", "404", "message", "used"]
    assert hooks.asked == ["moved", "gone"]
    output = "".join([*said, caplog.text, *capfd.readouterr()])
    assert (TOKEN in output, "127.0.0.1" in output) == (False, False)


def test_a_receiver_that_hangs_takes_one_thread_and_delays_no_other_route(hooks):
    service_for(hooks.address("ops"), None)

    async def send():
        sender = Sender(deadline=0.3)
        faults = [await sender.send("dead", hooks.address("hangs"), MESSAGE, None) for _ in range(3)]
        return [each.code for each in faults]

    assert asyncio.run(send()) == ["NotificationFailed"] * 3
    assert deliver(hooks.address("ops"), MESSAGE, None) is None
    assert sorted(hooks.asked) == ["hangs", "ops"]


def test_apprise_is_not_loaded_until_something_is_sent():
    code = "import sys, gitops.features.notifications.reconciler; sys.exit('apprise' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
