"""GitHub and GitLab on loopback, built from their API documentation. Neither can be run here."""

import base64
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar
from urllib.parse import parse_qs, urlsplit

from nacl.public import PrivateKey, SealedBox

TOKEN = "the-forge-token"
OUR_ID = 7
PAGE = 2


class Double:
    def __init__(self):
        self.comments, self.statuses, self.check_runs, self.releases, self.secrets = [], [], [], {}, {}
        self.requests = []
        self.interruptions = []
        """Answers to give in place of the next ones, each as status, headers and body."""
        self.knows_user = True
        self.is_down = False
        self.ids = itertools.count(1)
        double = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, headers, reply = double._answer(self.command, self.path, self.headers, body)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if reply is None else json.dumps(reply).encode())

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/api"
        threading.Thread(target=self._server.serve_forever, args=[0.02]).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, method, target, headers, body):
        url = urlsplit(target)
        self.requests.append(request := f"{method} {url.path.removeprefix('/api')}")
        if self.is_down or self.interruptions:
            return (503, {}, None) if self.is_down else self.interruptions.pop(0)
        if not self.is_authorized(headers):
            return 401, {}, {"message": "Bad credentials"}
        if request == "GET /user":
            return (
                (200, {}, {"id": OUR_ID})
                if self.knows_user
                else (403, {}, {"message": "Resource not accessible by integration"})
            )
        for pattern, handle in self.routes(body).items():
            if match := re.fullmatch(pattern, request):
                status, reply = handle(*match.groups())
                return self._paged(url, reply) if method == "GET" and status == 200 else (status, {}, reply)
        return 404, {}, {"message": "Not Found"}

    def _paged(self, url, reply):
        items = reply.get("check_runs") if isinstance(reply, dict) else reply
        if items is None:
            return 200, {}, reply
        page = int(parse_qs(url.query).get("page", ["1"])[0])
        link = {"Link": f'<{self.url.removesuffix("/api")}{url.path}?page={page + 1}>; rel="next"'}
        shown = items[(page - 1) * PAGE : page * PAGE]
        return (
            200,
            link if len(items) > page * PAGE else {},
            shown if items is reply else {"check_runs": shown},
        )

    def add_comment(self, body, author=OUR_ID):
        self.comments.append(
            {"id": next(self.ids), "body": body, "user": {"id": author}, "author": {"id": author}}
        )
        return 201, self.comments[-1]

    def edit_comment(self, id, body):
        [comment] = [each for each in self.comments if each["id"] == int(id)]
        comment["body"] = body
        return 200, comment

    def release(self, tag):
        return (200, self.releases[tag]) if tag in self.releases else (404, {"message": "Not Found"})

    def add_release(self, body):
        return (
            (409, {})
            if body["tag_name"] in self.releases
            else (201, self.releases.setdefault(body["tag_name"], body))
        )

    def delete_secret(self, name):
        return (204, None) if self.secrets.pop(name, None) else (404, {"message": "Not Found"})


class GitHubDouble(Double):
    kind = "github"
    key = PrivateKey.generate()
    public_key: ClassVar = {"key_id": "k", "key": base64.b64encode(bytes(key.public_key)).decode()}

    def is_authorized(self, headers):
        return headers["Authorization"] == f"Bearer {TOKEN}" and headers["User-Agent"]

    def routes(self, body):
        repo = "/repos/acme/config"
        return {
            rf"GET {repo}/issues/5/comments": lambda: (200, self.comments),
            rf"POST {repo}/issues/5/comments": lambda: (
                self.add_comment(body["body"]) if len(body["body"]) <= 65536 else (422, {})
            ),
            rf"PATCH {repo}/issues/comments/(\d+)": lambda id: self.edit_comment(id, body["body"]),
            rf"POST {repo}/statuses/(\w+)": lambda sha: self.report(
                sha, body["context"], body["state"], body["description"]
            ),
            rf"GET {repo}/commits/(\w+)/statuses": lambda sha: (
                200,
                [s for s in reversed(self.statuses) if s["sha"] == sha],
            ),
            rf"GET {repo}/commits/(\w+)/check-runs": lambda sha: (200, {"check_runs": self.check_runs}),
            rf"GET {repo}/releases/tags/(.+)": self.release,
            rf"POST {repo}/releases": lambda: self.add_release(
                body | {"commit": body["target_commitish"], "notes": body["body"]}
            ),
            rf"GET {repo}/actions/secrets/public-key": lambda: (200, self.public_key),
            rf"PUT {repo}/actions/secrets/(\w+)": lambda name: self.put_secret(name, body),
            rf"DELETE {repo}/actions/secrets/(\w+)": self.delete_secret,
        }

    def report(self, sha, name, state, description=""):
        if state not in ("error", "failure", "pending", "success") or len(description) > 140:
            return 422, {"message": "Validation Failed"}
        self.statuses.append(
            {"id": next(self.ids), "sha": sha, "context": name, "state": state, "description": description}
        )
        return 201, self.statuses[-1]

    def put_secret(self, name, body):
        assert body["key_id"] == "k"
        self.secrets[name] = SealedBox(self.key).decrypt(base64.b64decode(body["encrypted_value"])).decode()
        return 204, None


class GitLabDouble(Double):
    kind = "gitlab"

    def is_authorized(self, headers):
        return headers["PRIVATE-TOKEN"] == TOKEN

    def routes(self, body):
        project = "/projects/acme%2Fconfig"
        return {
            rf"GET {project}/merge_requests/5/notes": lambda: (200, self.comments),
            rf"POST {project}/merge_requests/5/notes": lambda: self.add_comment(body["body"]),
            rf"PUT {project}/merge_requests/5/notes/(\d+)": lambda id: self.edit_comment(id, body["body"]),
            rf"POST {project}/statuses/(\w+)": lambda sha: self.report(
                sha, body["name"], body["state"], body["description"]
            ),
            rf"GET {project}/repository/commits/(\w+)/statuses": lambda sha: (
                200,
                [s for s in self.statuses if s["sha"] == sha],
            ),
            rf"GET {project}/releases/(.+)": self.release,
            rf"POST {project}/releases": lambda: self.add_release(
                body | {"commit": body["ref"], "notes": body["description"]}
            ),
            rf"PUT {project}/variables/(\w+)": lambda name: (
                self.put_secret(name, body) if name in self.secrets else (404, {})
            ),
            rf"POST {project}/variables": lambda: (
                (400, {}) if body["key"] in self.secrets else self.put_secret(body["key"], body)
            ),
            rf"DELETE {project}/variables/(\w+)": self.delete_secret,
        }

    def report(self, sha, name, state, description=""):
        if state not in ("pending", "running", "success", "failed", "canceled", "skipped"):
            return 400, {"error": "state does not have a valid value"}
        earlier = [each["status"] for each in self.statuses if (each["sha"], each["name"]) == (sha, name)]
        if state == "pending" and earlier[-1:] == ["pending"]:
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}
        self.statuses.append(
            {"id": next(self.ids), "sha": sha, "name": name, "status": state, "description": description}
        )
        return 201, self.statuses[-1]

    def put_secret(self, name, body):
        assert (body["masked"], body["protected"]) == (True, True)
        self.secrets[name] = body["value"]
        return 200, {"key": name}
