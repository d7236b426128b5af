"""Jenkins's remote API on loopback, built from its documentation. Jenkins itself cannot be run here."""

import base64
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

CREDENTIALS = {"username": "varroa", "token": "the-jenkins-api-token"}
DAY = 86_400


@dataclass
class Job:
    parameters: list = field(default_factory=list)
    builds: dict = field(default_factory=dict)
    next_number: int = 1
    undeletable: set = field(default_factory=set)
    """The builds whose files cannot be removed."""
    is_vetoed: bool = False
    """Whether a plugin keeps it out of the queue."""

    def add(self, days_ago=0.0, **fields):
        number, self.next_number = self.next_number, self.next_number + 1
        began = int((time.time() - days_ago * DAY) * 1000)
        build = {"number": number, "timestamp": began, "duration": 1000, "building": False, "keepLog": False}
        self.builds[number] = build | {"result": "SUCCESS"} | fields
        return number


class JenkinsDouble:
    def __init__(self):
        self.jobs = {}
        """By full name. Folders are implied."""
        self.queue, self.requests, self.deleted = {}, [], []
        self.extra_children, self.agents = [], []
        self.before_answer = lambda request: None
        """It may return a status to answer with, or a status and a location."""
        double = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def answer(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
                status, location, reply = double._answer(self.command, self.path, self.headers, form)
                body = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("X-Jenkins", "2.528")
                if location:
                    self.send_header("Location", f"https://public.example.com{location}")
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = answer

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/ci"
        threading.Thread(target=self._server.serve_forever, args=[0.02]).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def job(self, name, **fields):
        return self.jobs.setdefault(name, Job(**fields))

    def leave_queue(self, item):
        entry = self.queue[item]
        entry["number"] = self.jobs[entry["job"]].add(building=True, result=None, queueId=item)

    def _answer(self, method, target, headers, form):
        url = urlsplit(target)
        # The controller asks every cell what it runs, with no token. This Jenkins has no runtime to answer that.
        if url.path == "/ci/varroa-cell/":
            return 403, None, None
        self.requests.append(request := f"{method} {url.path}")
        if request == "GET /ci/login":
            return 200, None, None
        if interruption := self.before_answer(request):
            return (*interruption, None) if isinstance(interruption, tuple) else (interruption, None, None)
        if (
            headers["Authorization"]
            != "Basic " + base64.b64encode(":".join(CREDENTIALS.values()).encode()).decode()
        ):
            return 401, None, None
        tree = dict(parse_qsl(url.query)).get("tree", "")
        if item := re.fullmatch(r"/ci/queue/item/(\d+)/api/json", url.path):
            entry = self.queue.get(int(item[1]))
            left = {"executable": {"number": entry["number"]}} if entry and "number" in entry else {}
            return (
                (200, None, _pick({"cancelled": entry.get("cancelled", False)} | left, tree))
                if entry
                else (404, None, None)
            )
        if agent := re.fullmatch(r"/ci/computer/([^/]+)/api/json", url.path):
            return (200, None, {"offline": False}) if agent[1] in self.agents else (404, None, None)
        path, rest = re.fullmatch(r"/ci((?:/job/[^/]+)*)(.*)", url.path).groups()
        name = "/".join(map(unquote, path.split("/")[2::2]))
        name = next((job for job in self.jobs if job.lower() == name.lower()), name)
        if name in self.jobs:
            return self._on_job(name, f"{method} {rest}", tree, form)
        children = sorted(
            {job[len(name) + 1 :].split("/")[0] for job in self.jobs if job.startswith(f"{name}/")}
        )
        listed = [
            {"name": child, "url": "http://elsewhere.example.com/"}
            for child in children + self.extra_children
        ]
        return (
            (200, None, _pick({"jobs": listed}, tree))
            if children and rest == "/api/json"
            else (404, None, None)
        )

    def _on_job(self, name, request, tree, form):
        job = self.jobs[name]
        page = "/ci" + "".join(f"/job/{quote(segment)}" for segment in name.split("/")) + "/"
        if request == "GET /api/json":
            builds = list(reversed(job.builds.values()))
            definitions = [{"parameterDefinitions": [{"name": each} for each in job.parameters]}] * bool(
                job.parameters
            )
            waiting = any(
                each["job"] == name and each.keys() == {"job", "form"} for each in self.queue.values()
            )
            whole = {
                "nextBuildNumber": job.next_number,
                "buildable": True,
                "inQueue": waiting,
                "property": definitions,
            }
            return (
                200,
                None,
                _pick(whole | {"fullName": name, "builds": builds[:100], "allBuilds": builds}, tree),
            )
        if request in ("POST /build", "POST /buildWithParameters"):
            if bool(job.parameters) != request.endswith("Parameters"):
                return 400, None, None
            if job.is_vetoed:
                return 302, page, None
            self.queue[item := len(self.queue) + 1] = {"job": name, "form": form}
            return 201, f"/ci/queue/item/{item}/", None
        match = re.fullmatch(r"GET /(\d+)/api/json|POST /(\d+)/doDelete", request)
        if not match or (number := int(match[1] or match[2])) not in job.builds:
            return 404, None, None
        if match[1]:
            return 200, None, _pick(job.builds[number], tree)
        if number in job.undeletable:
            return 200, None, "a page that offers to try again"
        # Jenkins refuses a build that is kept or running. This does not, so that only our own care is tested.
        del job.builds[number]
        self.deleted.append(f"{name}#{number}")
        return 302, page, None


def _pick(value, tree):
    """What the query parameter `tree` selects, with its ranges."""
    if isinstance(value, list):
        return [_pick(item, tree) for item in value]
    picked = {}
    for name, inner, low, high in re.findall(
        r"(\w+)(?:\[((?:[^\[\]]|\[[^\]]*\])*)\])?(?:\{(\d+),(\d+)\})?", tree
    ):
        if name in value:
            part = value[name][int(low) : int(high)] if high else value[name]
            picked[name] = _pick(part, inner) if inner else part
    return picked
