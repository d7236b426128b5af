"""Calling the controller as a build does."""

import contextlib
import http.client
import json

from tests.support.forked import Forked


class Caller:
    def __init__(self, platform, headers):
        self._platform, self.headers = platform, headers

    def call(self, method, path, body=None):
        address = self._platform.controller.url.removeprefix("http://")
        with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
            connection.request(method, f"/api/v1/{path}", body and json.dumps(body), self.headers)
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers.get(
            "Content-Type", ""
        ) else text

    def must(self, method, path, body=None):
        status, answer = self.call(method, path, body)
        assert status < 300, answer
        return answer

    def claim(self, id, job="job", **more):
        return self.must("POST", "claims", {"id": id, "job": job, **more})

    def state(self, id):
        return self.call("GET", f"claims/{id}")[1].get("state")


def token_of(platform, namespace, account):
    key = f"{namespace}/{account}"
    return platform.api.call("POST", "serviceaccounts", key, {"spec": {}}, "/token")[1]["status"]["token"]


def account(platform, namespace, name):
    """A caller with no rights, and its user name."""
    platform.api.call("POST", "serviceaccounts", f"{namespace}/", {"metadata": {"name": name}})
    return Caller(platform, {"Authorization": f"Bearer {token_of(platform, namespace, name)}"})


class Agent(Caller):
    def __init__(self, platform, team):
        token = token_of(platform, f"team-{team}", f"varroa-agent-{team}")
        super().__init__(platform, {"Authorization": f"Bearer {token}"})
        self.token_file = platform.repo.folder.parent / f"{team}.token"
        self.token_file.write_text(token)
        self.env = {"VARROA_URL": platform.controller.url, "VARROA_TOKEN_FILE": str(self.token_file)}

    def gate(self, *arguments, **options):
        flags = ["--url", self.env["VARROA_URL"], "--token-file", self.token_file]
        return Forked("gitops", "gate", *flags, *arguments, **options)
