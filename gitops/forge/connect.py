import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache

import aiohttp

from gitops import __version__
from gitops.forge.base import Forge
from gitops.forge.gitea import Gitea
from gitops.forge.github import GitHub
from gitops.forge.gitlab import GitLab
from gitops.forge.http import ForgeError, Http
from gitops.model.git_urls import GitUrl, github_api
from gitops.proxies import UnusableProxy, proxy_for
from gitops.tls import client_context

FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}

_REQUEST_SECONDS = 20


def usual_api_url(kind: str, url: GitUrl) -> str:
    # A checkout's origin may be plain http, and a token is sent there only if the address is given outright.
    server = (url._replace(scheme="https", port="") if url.scheme == "http" else url).web_origin
    return github_api(server) if kind == "github" else f"{server}/api/{'v4' if kind == 'gitlab' else 'v1'}"


@asynccontextmanager
async def connect_forge(
    kind: str, api_url: str, token: str, authority: str = "", *, account: str = ""
) -> AsyncIterator[Forge]:
    """Each `account` has a rate limit of its own, so that a tenant's cannot stop the platform's calls."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ForgeError(401, "the forge's token is missing, or is not one line of text")
    try:
        tls = _tls(authority)
    except (ssl.SSLError, ValueError, TypeError):
        raise ForgeError(0, "ca.crt does not hold a certificate") from None
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls),
        headers=FORGES[kind].headers(token) | {"User-Agent": f"varroa-gitops/{__version__}"},
        timeout=aiohttp.ClientTimeout(total=_REQUEST_SECONDS),
        # Proxy variables are obeyed. `trust_env` would also read .netrc, and fail on two credentials.
        proxy=_proxy_for(api_url),
    ) as session:
        try:
            yield FORGES[kind](Http(session, api_url, token, account))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ForgeError(
                0, f"{api_url} does not answer as the API of {kind} does ({type(error).__name__})"
            ) from None


@lru_cache(maxsize=1)
def _tls(authority: str) -> ssl.SSLContext:
    """Loading the system's authorities takes 60 ms."""
    return client_context(authority)


def _proxy_for(url: str) -> str | None:
    try:
        return proxy_for(url)
    except UnusableProxy as error:
        raise ForgeError(0, str(error)) from None
