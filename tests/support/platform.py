"""The product, running against a real control plane, as a test drives it."""

import base64
import json
import re
import ssl
import time
import urllib.request
import uuid
from datetime import UTC, datetime

import yaml

from tests.support.api import Api, key_of
from tests.support.repos import GitRepo, cloud_of
from tests.support.waiting import eventually

CONTROLLER_FLAGS = ("--lease", "8s", "--git-timeout", "5s")
DEVELOPER_TOKEN = uuid.uuid4().hex
OURS = "app.kubernetes.io/managed-by=varroa-gitops"
GENERATED = (
    "rolebindings",
    "roles",
    "clusterroles",
    "clusterrolebindings",
    "serviceaccounts",
    "configmaps",
    "secrets",
    "resourcequotas",
    "limitranges",
    "networkpolicies",
)


def scrape(server):
    with urllib.request.urlopen(
        f"{server.url}/metrics", context=ssl._create_unverified_context()
    ) as response:
        return response.read().decode()


def metric(server, name):
    found = re.search(rf"^{re.escape(name)} (\S+)$", scrape(server), re.MULTILINE)
    return float(found[1]) if found else 0


class Seen(dict):
    """One of our kinds, as it was read."""

    @property
    def status(self):
        return self.get("status", {})

    def condition(self, type_):
        return next((each for each in self.status.get("conditions", []) if each["type"] == type_), {})

    @property
    def is_current(self):
        return self.status.get("observedGeneration") == self["metadata"]["generation"]

    @property
    def is_ready(self):
        return self.is_current and self.condition("Ready").get("status") == "True"

    @property
    def reason(self):
        return self.condition("Ready").get("reason")

    @property
    def message(self):
        return self.condition("Ready").get("message", "")

    @property
    def warnings(self):
        return [each["reason"] for each in self.status.get("warnings", [])]

    @property
    def seats(self):
        return [f"{seat['cell']} {seat['role']}" for seat in self.status.get("placement", [])]


class Platform:
    def __init__(self, product):
        self.product, self.plane, self.api = product, product.plane, Api(product.plane)
        self.webhook, self.controller = product.start_webhook(), product.start_controller(*CONTROLLER_FLAGS)
        self.repo, self._audit, self._audit_read, self._marks = None, [], 0, {}

    def begin(self, folder):
        """Both servers are up, and the cluster holds nothing of an earlier test but namespaces."""
        self.start_webhook()
        self.start_controller()
        self.repo = GitRepo(folder)
        self._disconnect()
        for pod in self.api.list("pods"):
            self.api.patch("pods", key_of(pod), {"metadata": {"finalizers": None}})
            self.api.delete("pods", key_of(pod))
        for kind, label in (("secrets", "tenant-credential"), ("leases", "claim")):
            for obj in self.api.list(kind, selector=f"varroa.dev/{label}"):
                self.api.delete(kind, key_of(obj))

        for cloud in self.api.list("sharedclouds"):
            self.api.call(
                "PATCH",
                "sharedclouds",
                key_of(cloud),
                {"metadata": {"annotations": {"varroa.dev/offline": ""}}},
            )

        def is_empty():
            left = [
                (kind, obj)
                for kind in (
                    "teams",
                    "composedbundles",
                    "cells",
                    "platformsettings",
                    "varroarolebindings",
                    "environments",
                    "environmenttemplates",
                    "sharedclouds",
                    "notificationroutes",
                    "teampolicies",
                )
                for obj in self.api.list(kind)
            ]
            left = left or [(kind, obj) for kind in GENERATED for obj in self.api.list(kind, selector=OURS)]
            for kind, obj in left:
                self.api.delete(kind, key_of(obj))
            return not left

        eventually(is_empty)

    def _disconnect(self):
        """A controller that has yet to hear of it would put back what is deleted next."""
        if self.api.get("configrepos", "default"):
            self.api.patch("configrepos", "default", {"spec": {"suspend": True}})
            eventually(lambda: self.config_repo().is_current)
            self.api.delete("configrepos", "default")

    def start_controller(self, **env):
        if not self.controller.is_running:
            self.controller = self.product.start_controller(*CONTROLLER_FLAGS, **env)
        self.controller.wait_until_ready()

    def start_webhook(self, *flags):
        if not self.webhook.is_running:
            self.webhook = self.product.start_webhook(*flags)
        self.webhook.wait_until_ready()

    def connect(self, url=None, **spec):
        spec = {"url": url or str(self.repo.folder), "interval": "1s"} | spec
        if self.api.get("configrepos", "default"):
            self.api.patch("configrepos", "default", {"spec": spec})
        else:
            repo = {
                "apiVersion": "varroa.dev/v1alpha1",
                "kind": "ConfigRepo",
                "metadata": {"name": "default"},
            }
            self.api.create("configrepos", repo | {"spec": spec})

    def push(self, *parts):
        """Commits, and returns the commit once the controller has done all that it will with it."""
        commit = self.repo.commit(*parts)
        if not self.api.get("configrepos", "default"):
            self.connect()
        self.sync()
        return commit

    def sync(self):
        request = uuid.uuid4().hex
        self.api.patch(
            "configrepos", "default", {"metadata": {"annotations": {"varroa.dev/sync-requested": request}}}
        )

        def is_handled():
            repo = self.config_repo()
            return (
                repo.status.get("lastHandledSync")
                == repo["metadata"]["annotations"]["varroa.dev/sync-requested"]
                and repo
            )

        return eventually(is_handled)

    def kubectl(self, *arguments, stdin=None, ok=True):
        result = self.plane.kubectl(*arguments, stdin=stdin)
        assert (result.returncode == 0) == ok, result.stderr or result.stdout
        return result

    def apply(self, text, *flags, ok=True):
        return self.kubectl("apply", "-f", "-", *flags, stdin=text, ok=ok)

    def cli(self, *arguments, code=0):
        result = self.product.run(*arguments)
        assert result.returncode == code, result.stderr + result.stdout
        return result

    def put_secret(self, key, data, **metadata):
        namespace, name = key.split("/")
        self.api.delete("secrets", key)
        self.api.create(
            "secrets", {"metadata": {"name": name, "namespace": namespace} | metadata, "stringData": data}
        )

    def seen(self, plural, key):
        obj = self.api.get(plural, key)
        assert obj, f"there is no {plural} {key}"
        return Seen(obj)

    def team(self, name):
        return self.seen("teams", name)

    def config_repo(self):
        return self.seen("configrepos", "default")

    @property
    def team_names(self):
        return [key_of(team) for team in self.api.list("teams")]

    def generated(self, team):
        """The UID of each of the Team's objects but its namespaces."""
        selector = f"varroa.dev/team-name={team}"
        return {
            f"{kind} {key_of(o)}": o["metadata"]["uid"]
            for kind in GENERATED
            for o in self.api.list(kind, selector=selector)
        }

    def differences_from(self, rendered):
        """How the generated objects differ from these. Secrets are not rendered, so they only have to exist."""
        live = {(kind, key_of(obj)): obj for kind in GENERATED for obj in self.api.list(kind, selector=OURS)}
        live = {name: obj for name, obj in live.items() if not name[1].startswith("varroa-system/")}
        differences = []
        for obj in rendered:
            name = f"{obj['kind'].lower()}s".replace("policys", "policies"), key_of(obj)
            found = self.api.get(*name) if obj["kind"] == "Namespace" else live.pop(name, None)
            if not found or not obj["metadata"]["labels"].items() <= found["metadata"]["labels"].items():
                differences.append(f"missing {name}")
            elif any(
                (found.get(key) or None) != (obj[key] or None)
                for key in obj.keys() - {"apiVersion", "kind", "metadata"}
            ):
                differences.append(f"different {name}")
            if re.search("/varroa-(tenant-|shared-clouds|cell-)", name[1]) and not live.pop(
                ("secrets", name[1]), None
            ):
                differences.append(f"no Secret beside {name}")
        return differences + [f"leaked {name}" for name in live]

    def images(self, team="payments", cell="lts-1"):
        """The image of each of the tenant's own templates on that cell."""
        config_map = self.seen("configmaps", f"jenkins/varroa-tenant-{team}.{cell}")
        templates = cloud_of(yaml.load(config_map["data"][f"varroa-tenant-{team}.yaml"], yaml.CSafeLoader))[
            "templates"
        ]
        return {each["name"]: each["containers"][0]["image"] for each in templates[1:]}

    def secrets(self, team="payments", cell="lts-1"):
        """The cloud's token, and the folder's credentials by id."""
        [data] = self.seen("secrets", f"jenkins/varroa-tenant-{team}.{cell}")["data"].values()
        jcasc = yaml.safe_load(base64.b64decode(data))
        domains = jcasc["credentials"]["system"]["domainCredentials"]
        token = domains[0]["credentials"][0]["string"]["secret"] if domains else None
        encoded = jcasc["jobs"][0]["providedEnv"][f"varroa.secrets.{team}"]
        return token, {each["id"]: each for each in json.loads(base64.b64decode(encoded))["credentials"]}

    def events(self, obj):
        found = self.api.list("events", fields=f"involvedObject.uid={obj['metadata']['uid']}")
        return [f"{each['reason']}: {each['message']}" for each in found]

    def audit(self, since=0):
        with (self.plane.folder / "audit.log").open("rb") as log:
            log.seek(self._audit_read)
            lines = [line for line in log if line.endswith(b"\n")]
        self._audit_read += sum(map(len, lines))
        self._audit += map(json.loads, lines)
        if not since:
            self._marks[len(self._audit)] = datetime.now(UTC)
            return list(self._audit)
        # A write is logged after it has taken effect, so one that a test has already seen may follow its mark.
        marked = self._marks[since]
        return [
            each
            for each in self._audit[since:]
            if datetime.fromisoformat(each["requestReceivedTimestamp"]) > marked
        ]

    def mark(self):
        """For `writes`. A push does not wait for a new cell's first answer, which changes the Cell's status."""

        def answers():
            return [Seen(cell).condition("Reachable").get("status") for cell in self.api.list("cells")]

        eventually(lambda: set(answers()) <= {"True", "False"})
        return len(self.audit())

    def writes(self, since):
        """What the controller has written since that many audit records, its Lease aside."""
        records = [
            each for each in self.audit(since) if each["user"]["username"].endswith(":varroa-controller")
        ]
        return [f"{each['verb']} {each['requestURI'].partition('?')[0]}" for each in records]

    def agent_pod(
        self, name, team="payments", *, age=0, cell="lts-1", phase=None, namespace=None, **overrides
    ):
        """A pod as the kubernetes plugin makes one, last refreshed so many seconds ago."""
        namespace = namespace or f"team-{team}"
        metadata = {
            "name": name,
            "namespace": namespace,
            "labels": {"kubernetes.jenkins.io/controller": f"http___127_0_0_1_1_jenkins_{cell}x"},
            "annotations": {"kubernetes.jenkins.io/last-refresh": str(int((time.time() - age) * 1000))},
        }
        spec = {
            "serviceAccountName": overrides.pop("account", f"varroa-agent-{team}"),
            "containers": [{"name": "jnlp", "image": "agent"}],
        }
        self.api.create("pods", {"metadata": metadata | overrides, "spec": spec})
        if phase:
            self.api.patch("pods", f"{namespace}/{name}", {"status": {"phase": phase}}, "/status")

    @property
    def pod_names(self):
        return sorted(pod["metadata"]["name"] for pod in self.api.list("pods"))
