"""Others in the cluster who change what the controller writes."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import eventually

_PATCH = [{"op": "add", "path": "/data/injected", "value": "eA=="}]


@contextlib.contextmanager
def repeatedly(act, every=0.05):
    stop = threading.Event()

    def run():
        while not stop.wait(every):
            act()

    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class _AddsAKey(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(_PATCH).encode()).decode()}
        answer = {"response": {"uid": review.pop("request")["uid"], "allowed": True} | patch}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | answer).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def mutating_webhook(platform):
    """Adds a key to each Secret of Team payments. It serves the API server's own certificate."""
    authority, tls = platform.plane.authority, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority, authority.with_suffix(".key"))
    labels = {"varroa.dev/team-name": "payments"}
    with ThreadingHTTPServer(("127.0.0.1", 0), _AddsAKey) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        webhook = {
            "name": "injector.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "objectSelector": {"matchLabels": labels},
            "rules": [
                {
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": ["secrets"],
                }
            ],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(authority.read_bytes()).decode(),
            },
        }
        probe = {"metadata": {"name": "probe", "labels": labels}, "data": {"a": "eA=="}}
        try:
            platform.api.create(
                "mutatingwebhookconfigurations", {"metadata": {"name": "injector"}, "webhooks": [webhook]}
            )
            eventually(
                lambda: (
                    "injected"
                    in platform.api.call("POST", "secrets", "default/", probe, "?dryRun=All")[1]["data"]
                )
            )
            yield
        finally:
            platform.api.delete("mutatingwebhookconfigurations", "injector")
            server.shutdown()
