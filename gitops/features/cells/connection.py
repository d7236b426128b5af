"""Reaching a cell's Jenkins, with the API token that its Cell names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gitops.cluster.context import Context
from gitops.jenkins.client import Jenkins, JenkinsError, connect
from gitops.kube.secrets import read_secret
from gitops.model.cell import Cell


@asynccontextmanager
async def open_jenkins(context: Context, cell: Cell) -> AsyncIterator[Jenkins]:
    if not (ref := cell.spec.api_token_secret_ref):
        raise JenkinsError(401, "the Cell has no spec.apiTokenSecretRef")
    key = f"{cell.metadata.namespace}/{ref.name}"
    data = await read_secret(context.client, key) or {}
    username, token = (data.get(name, b"").decode(errors="replace").strip() for name in ("username", "token"))
    if not (username and token):
        raise JenkinsError(401, f"there is no Secret {key} with the keys username and token")
    async with connect(cell.spec.jenkins_url, username, token) as jenkins:
        yield jenkins
