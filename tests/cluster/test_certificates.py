import base64
import contextlib
import http.client
import json
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta

import yaml

from gitops.localcluster.processes import answers, free_port
from tests.support.platform import metric
from tests.support.repos import team
from tests.support.waiting import eventually
from webhook import pki

SECRET = "varroa-system/varroa-webhook-tls"
TEAM = yaml.safe_load(team("probe"))
REQUEST = {"uid": "u", "operation": "CREATE", "kind": {"group": "varroa.dev", "kind": "Team"}, "object": TEAM}
REVIEW = json.dumps(
    {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": REQUEST}
).encode()


def port_of(server):
    return int(server.url.rpartition(":")[2])


def served(server):
    return ssl.get_server_certificate(("127.0.0.1", port_of(server)))


def ca_bundle(platform):
    webhooks = platform.api.get("validatingwebhookconfigurations", "varroa-gitops")["webhooks"]
    [bundle] = {webhook["clientConfig"]["caBundle"] for webhook in webhooks}
    return base64.b64decode(bundle).decode()


def admits(platform):
    return platform.api.call("POST", "teams", "", TEAM, "?dryRun=All")[0] == 201


@contextlib.contextmanager
def load(platform, replicas):
    """The API server keeps its connection, so each replica also gets new ones, verified by the published bundle."""
    results, stop = [], threading.Event()

    def direct(server):
        context = ssl.create_default_context(cadata=ca_bundle(platform))
        with contextlib.closing(
            http.client.HTTPSConnection("127.0.0.1", port_of(server), context=context)
        ) as connection:
            connection.request("POST", "/validate", REVIEW, {"Content-Type": "application/json"})
            return json.load(connection.getresponse())["response"]["allowed"]

    def work():
        while not stop.wait(0.02):
            try:
                results.extend([admits(platform), *map(direct, replicas)])
            except Exception as error:
                results.append(error)

    worker = threading.Thread(target=work)
    worker.start()
    try:
        yield
    finally:
        stop.set()
        worker.join()
    assert len(results) > 30
    assert set(results) == {True}


def test_two_replicas_serve_through_every_kind_of_rotation_with_no_failed_request(platform):
    second = platform.product.start_webhook(name="webhook-2", port=free_port()).wait_until_ready()
    replicas = [platform.webhook, second]

    def both_move_on_from(old):
        return eventually(lambda: served(replicas[0]) == served(replicas[1]) != old and served(replicas[0]))

    first, authority = served(second), ca_bundle(platform)
    assert served(platform.webhook) == first
    with load(platform, replicas):
        stranger = base64.b64encode(pki.new_authority(datetime.now(UTC)).key_pem).decode()
        platform.api.patch("secrets", SECRET, {"data": {"tls.key": stranger}})
        renewed = both_move_on_from(first)
        assert ca_bundle(platform) == authority

        platform.api.delete("secrets", SECRET)
        both_move_on_from(renewed)
        assert ca_bundle(platform) != authority
    assert second.stop() == 0


def test_a_leaf_is_renewed_before_it_expires_and_the_expiry_is_exported(platform):
    gauge = "varroa_webhook_certificate_expiry_timestamp_seconds"
    data = {
        key: base64.b64decode(value) for key, value in platform.api.get("secrets", SECRET)["data"].items()
    }
    now = datetime.now(UTC)
    short = pki.new_leaf(
        pki.Pair.load(data["ca.crt"], data["ca.key"]),
        ["127.0.0.1"],
        now - timedelta(seconds=22),
        timedelta(seconds=45),
    )
    files = {"tls.crt": pki.to_pem(short.chain), "tls.key": short.key_pem}
    with load(platform, [platform.webhook]):
        platform.api.patch(
            "secrets",
            SECRET,
            {"data": {key: base64.b64encode(value).decode() for key, value in files.items()}},
        )
        eventually(
            lambda: metric(platform.webhook, gauge) == short.certificate.not_valid_after_utc.timestamp()
        )
        eventually(lambda: metric(platform.webhook, gauge) > (now + timedelta(days=89)).timestamp())


def test_mounted_files_are_served_and_a_mismatched_pair_leaves_the_old_one_serving(platform, tmp_path):
    now = datetime.now(UTC)
    authority = pki.new_authority(now)
    first, second = (pki.new_leaf(authority, ["127.0.0.1"], now, timedelta(days=1)) for _ in range(2))
    platform.webhook.stop()
    platform.webhook = server = platform.product.start_webhook("--cert-dir", str(tmp_path))
    eventually(lambda: answers(f"{server.url}/healthz"))
    assert not answers(f"{server.url}/readyz")

    for name, content in {
        "ca.crt": pki.to_pem(authority.chain),
        "tls.key": first.key_pem,
        "tls.crt": pki.to_pem(first.chain),
    }.items():
        (tmp_path / name).write_bytes(content)
    server.wait_until_ready()
    with load(platform, [server]):
        complaints = server.log.read_text().count("matching tls.crt")
        (tmp_path / "tls.crt").write_bytes(pki.to_pem(second.chain))
        eventually(lambda: server.log.read_text().count("matching tls.crt") > complaints)
        assert (served(server).encode(), answers(f"{server.url}/readyz")) == (pki.to_pem(first.chain), True)
        (tmp_path / "tls.key").write_bytes(second.key_pem)
        eventually(lambda: served(server).encode() == pki.to_pem(second.chain))
    server.stop()


def test_sigterm_lets_a_request_in_flight_finish(platform):
    context = ssl.create_default_context(cadata=ca_bundle(platform))
    address = ("127.0.0.1", port_of(platform.webhook))
    with context.wrap_socket(socket.create_connection(address), server_hostname="127.0.0.1") as connection:
        headers = f"Content-Type: application/json\r\nContent-Length: {len(REVIEW)}\r\nExpect: 100-continue"
        connection.sendall(f"POST /validate HTTP/1.1\r\nHost: x\r\n{headers}\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        platform.webhook.popen.terminate()
        eventually(lambda: not answers(f"{platform.webhook.url}/healthz"))
        connection.sendall(REVIEW)
        assert b"200 OK" in connection.recv(100)
    assert platform.webhook.stop() == 0
