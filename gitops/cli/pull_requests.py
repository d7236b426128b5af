"""Finding the pull request that a CI job is about, and commenting on it."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gitops.cli.exits import give_up
from gitops.cli.working_tree import path_in_checkout
from gitops.forge.connect import connect_forge, usual_api_url
from gitops.forge.http import ForgeError
from gitops.model.constraints import FORGE_REPOSITORY, HTTP_URL
from gitops.source.checkout import Checkout


@dataclass(frozen=True)
class PullRequest:
    kind: str
    api_url: str
    repository: str
    number: int
    marker: str
    token: str = field(repr=False)


def find_pull_request(
    env: Mapping[str, str],
    folder: Path,
    kind: str | None,
    api_url: str | None,
    repository: str | None,
    number: int | None,
) -> PullRequest:
    """An option wins over the CI's variables, and those over the checkout's `origin`."""
    # Gitea Actions sets GitHub's variables as well as its own.
    markers = {"GITEA_ACTIONS": "gitea", "GITHUB_ACTIONS": "github", "GITLAB_CI": "gitlab"}
    if not (kind := kind or next((name for variable, name in markers.items() if env.get(variable)), None)):
        give_up("--comment cannot tell which forge this is", "pass --forge")
    origin = Checkout(folder).origin()
    variables = (
        ("CI_API_V4_URL", "CI_PROJECT_PATH") if kind == "gitlab" else ("GITHUB_API_URL", "GITHUB_REPOSITORY")
    )
    api_url = (
        api_url or env.get(variables[0]) or (usual_api_url(kind, origin) if origin and origin.host else "")
    )
    repository = repository or env.get(variables[1]) or (origin.repository if origin else "")
    in_ref = re.fullmatch(r"refs/pull/([0-9]+)/\w+", env.get("GITHUB_REF", ""))
    digits = str(
        number or env.get("CI_MERGE_REQUEST_IID") or env.get("CHANGE_ID") or (in_ref[1] if in_ref else "")
    )
    token = env.get("VARROA_FORGE_TOKEN") or env.get(f"{kind.upper()}_TOKEN", "")
    for known, what, hint in (
        (HTTP_URL.accepts(api_url), "the forge's address", "pass --api-url"),
        (FORGE_REPOSITORY.accepts(repository), "the repository", "pass --repository OWNER/NAME"),
        (digits.isdecimal(), "the pull request", "pass --pull-request N"),
        (token, "a token", "set VARROA_FORGE_TOKEN"),
    ):
        if not known:
            give_up(f"--comment needs {what}", hint)
    # One checkout may hold several config repos, each with a comment of its own.
    marker = f"<!-- varroa-gitops plan {path_in_checkout(folder).encode().hex()} -->"
    return PullRequest(kind, api_url, repository, int(digits), marker, token)


def keep_comment(target: PullRequest, markdown: str) -> None:
    async def post() -> None:
        async with connect_forge(target.kind, target.api_url, target.token) as forge:
            await forge.keep_comment(target.repository, target.number, target.marker, markdown)

    try:
        asyncio.run(post())
    except ForgeError as error:
        give_up(f"the comment was not written: {error}")
