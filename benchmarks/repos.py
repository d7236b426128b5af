"""Config repos of any size. Each Team is a tenant with a bundle of its own, of five pod templates."""

from pathlib import Path

from tests.support.policies import EVERY_RULE, FURNITURE, policy
from tests.support.repos import GitRepo, settings, write_files

TENANTS_A_CELL = 50
POLICY = policy(pods=EVERY_RULE, namespaces=FURNITURE | {"podSecurity": "baseline"}, agents={"max": 20})
GUARDS = POLICY | {
    "settings.yaml": settings(
        holdTemplateLoss=3, variables=[{"values": {"registry": "registry.example.com"}}]
    )
}

_IMAGES = {
    "golang": "golang:1.24",
    "maven": "maven:3.9",
    "node": "node:22",
    "python": "python:3.13",
    "rust": "rust:1.88",
}

_TEAM = """\
apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: {name}
spec:
  displayName: Team {name}, revision {revision}
  subjects:
    - kind: Group
      name: {name}-developers
  namespaces:
    - team-{name}
  provisionNamespaces: true
  pipelines:
    profile: lts
    agentNamespace: team-{name}
    composedBundleRef:
      name: pipelines
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: pipelines
  namespace: team-{name}
spec:
  inputs:
    - gitSource:
        path: bundles/{name}
"""
_TEMPLATE = """\
          - name: {tool}
            label: {tool}
            containers:
              - name: {tool}
                image: registry.example.com/{name}/{image}-{revision}
                command: sleep
                args: infinity
                resourceRequestCpu: 500m
                resourceLimitMemory: 2Gi
"""
_CELL = """\
apiVersion: varroa.dev/v1alpha1
kind: Cell
metadata:
  name: {name}
  namespace: jenkins
spec:
  profile: lts
  jenkinsUrl: http://127.0.0.1:1/{name}
  configLabel: {name}-jenkins-config
  maxTenants: {room}
"""


def team_name(number: int) -> str:
    return f"t{number:05}"


def bundle(name: str, revision: int = 0) -> dict[str, str]:
    templates = (
        _TEMPLATE.format(name=name, tool=tool, image=image, revision=revision)
        for tool, image in _IMAGES.items()
    )
    text = "jenkins:\n  clouds:\n    - kubernetes:\n        templates:\n" + "".join(templates)
    return {f"bundles/{name}/jenkins.yaml": text}


def manifest(name: str, revision: int = 0) -> dict[str, str]:
    return {f"teams/{name}.yaml": _TEAM.format(name=name, revision=revision)}


def manifests(teams: int) -> dict[str, str]:
    cells = [f"cell-{number:03}" for number in range(-(-teams // TENANTS_A_CELL))]
    files = {f"cells/{name}.yaml": _CELL.format(name=name, room=TENANTS_A_CELL) for name in cells}
    for number in range(teams):
        files |= manifest(team_name(number))
    return files


def write_repo(folder: Path, teams: int) -> Path:
    """With a kustomization of its manifests, which `check` passes over."""
    files = manifests(teams)
    listed = "".join(f"  - {path}\n" for path in files)
    files["kustomization.yaml"] = (
        f"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n{listed}"
    )
    return write_files(folder, files, *(bundle(team_name(number)) for number in range(teams)))


def committed_repo(folder: Path, teams: int) -> GitRepo:
    """With every guardrail on."""
    repo = GitRepo(write_files(write_repo(folder, teams), GUARDS))
    repo.commit()
    return repo
