"""What the earlier release is put through before it is recorded: a little of everything that it stores."""

import time

from gitops.core.agent_pods import controller_label

from tests.support.builds import Agent
from tests.support.forges import TOKEN
from tests.support.repos import (
    cell,
    dump,
    environment,
    environment_template,
    manifest,
    settings,
    shared_cloud,
    team,
    template,
    tenant,
)
from tests.support.waiting import eventually
from tests.upgrade.recording import commit

# The tests share a cluster whose namespaces outlive each test, so no other test may use this one or the Teams'.
CELLS = "apiary"
# A closed port on loopback, since the controller calls each Cell.
NO_JENKINS = "http://127.0.0.1:1"
POLICY = {
    "standby": 1,
    "retention": {"runs": "90d", "jobs": [{"job": "pr-*", "runs": "7d"}]},
    "concurrencyLimits": [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}],
    "exports": [{"job": "deploy/*", "callers": ["wax"]}],
}
GRANT = {"subjects": [{"kind": "User", "name": "qa"}], "scope": {"tenants": [{"name": "honey"}]}}

COMMITS = [
    {
        "settings.yaml": settings(deployableNamespaces=[CELLS], pipelineTemplates=["lint"]),
        "catalog/pipeline-templates/lint.yaml": dump({"name": "lint", "jenkinsfile": "sh 'make lint'"}),
        "cells/lts-2.yaml": cell("lts-2", CELLS, jenkinsUrl=f"{NO_JENKINS}/lts-2"),
        **tenant("honey", [template("go", "golang:1.25")], **POLICY),
        "bundles/honey/bundle.yaml": dump({"jcasc": ["jenkins.yaml"], "jobs": ["jobs.yaml"]}),
        "bundles/honey/jobs.yaml": dump([{"name": "api", "repoURL": "https://git.example.com/api.git"}]),
        # The second template is skipped, which leaves a finding in the stored content.
        **tenant("wax", [template("node", "node:24"), template("broken", "${missing}")]),
        "teams/pollen.yaml": team("pollen", cd={"enabled": True, "repositories": ["acme/config"]}),
        "grant.yaml": manifest("VarroaRoleBinding", "qa", roleRef="viewer", **GRANT),
        "template.yaml": environment_template("default", resourceQuota={"hard": {"pods": "5"}}),
        "environment.yaml": environment("staging", "team-honey", static=True),
        "cloud.yaml": shared_cloud("meadow"),
    },
    # Both tenants are on lts-2 by now. Placed afresh, one of them would get lts-1.
    {
        "cells/lts-1.yaml": cell("lts-1", CELLS, jenkinsUrl=f"{NO_JENKINS}/lts-1"),
        "teams/pollen.yaml": team("pollen", roleRef="admin"),
    },
]

_EXPLAIN = [
    "explain retention honey pr-1",
    "explain limits honey deploy/prod",
    "explain export wax honey --job deploy/prod",
    "explain access qa honey api",
    "explain template honey lint",
    "explain cloud lts-1 linux",
    "explain team honey",
]
OFFLINE_COMMANDS = [
    f"{command} --format json"
    for command in ("check DIR", "plan DIR --base HEAD~1", *(f"{each} --repo DIR" for each in _EXPLAIN))
] + ["check DIR --format sarif", "render DIR --team pollen --format json"]
CLUSTER_COMMANDS = [
    f"{command} --format json"
    for command in ("status", "status wax", "history", "env list", "cloud list", "cloud leases meadow")
] + ["explain template honey lint --format json"]


def play(platform, forge):
    platform.put_secret("varroa-system/forge", {"token": TOKEN})
    commit(platform.repo, COMMITS[0])
    link = {"kind": forge.kind, "apiURL": forge.url, "repository": "acme/config"}
    platform.connect(forge=link | {"secretRef": {"name": "forge"}})
    eventually(lambda: platform.sync().is_ready and forge.secrets)

    # With the forge down, the deploy token that the second commit withdraws is left for the next release to remove.
    forge.is_down = True
    commit(platform.repo, COMMITS[1])
    eventually(lambda: platform.sync().is_ready)

    # This Team is not in git.
    platform.apply(team("propolis"))
    annotations = {"varroa.dev/credential-id": "registry", "varroa.dev/credential-kind": "secretText"}
    labels = {"varroa.dev/tenant-credential": "true"}
    platform.put_secret("team-honey/registry", {"secret": "example"}, annotations=annotations, labels=labels)

    agent = Agent(platform, "honey")
    for claim in ("first", "second"):
        agent.claim(claim, "deploy/prod", ttl=3600)
    eventually(lambda: agent.state("first") == "running")

    eventually(lambda: _lease_an_agent(platform))
    platform.cli("cloud", "offline", "meadow", "--reason", "disk swap")
    eventually(lambda: platform.team("propolis").is_ready)
    platform.cli("pause", "pollen", "--reason", "audit")
    eventually(lambda: platform.team("pollen").status.get("paused"))
    eventually(lambda: platform.seen("sharedclouds", "meadow").condition("Online").get("status") == "False")
    platform.sync()


def _lease_an_agent(platform):
    metadata = {
        "name": "agent",
        "labels": {"kubernetes.jenkins.io/controller": controller_label(f"{NO_JENKINS}/lts-2")},
        "annotations": {"kubernetes.jenkins.io/last-refresh": str(int(time.time() * 1000))},
    }
    spec = {"serviceAccountName": "varroa-shared-agent", "containers": [{"name": "jnlp", "image": "agent"}]}
    return platform.api.call("POST", "pods", "shared-meadow/", {"metadata": metadata, "spec": spec})[0] == 201
