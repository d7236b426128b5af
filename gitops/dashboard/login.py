"""Logging in with a Kubernetes token. The cookie holds the token itself, so any replica can check it."""

import re
from urllib.parse import parse_qs

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from gitops.dashboard.identity import COOKIE, Authenticator
from gitops.dashboard.pages import HEADERS, page
from gitops.kube.errors import ApiError
from gitops.serving import read_body

_OWN_PAGE = re.compile(r"/(?:[a-z][\w/.%=&?+-]*)?", re.ASCII)
_EXPIRED = "Your session has ended. Log in again to go back to where you were."
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_COOKIE_SECONDS = 12 * 3600
# Browsers drop a cookie of more than 4,096 bytes without a word.
_LONGEST_TOKEN = 4000


def login_routes(authenticator: Authenticator) -> list[Route]:
    async def form(request: Request) -> Response:
        error = _EXPIRED if "expired" in request.query_params else None
        return page("login", next=own_page(request.query_params.get("next", "")), error=error)

    async def login(request: Request) -> Response:
        refuse_other_sites(request)
        fields = parse_qs((await read_body(request, 2**20)).decode(errors="replace"))
        token, target = fields.get("token", [""])[0].strip(), own_page(fields.get("next", [""])[0])
        try:
            error = None if await authenticator.review(token) else "The cluster does not accept that token."
        except ApiError:
            return page(
                "login", 503, next=target, error="The API server cannot be reached to check the token."
            )
        if error or len(token) > _LONGEST_TOKEN:
            return page("login", 401, next=target, error=error or "That token is too long for a cookie.")
        response = RedirectResponse(target, 303, HEADERS)
        # TLS ends before this server, so only the host tells whether the browser will have it.
        secure = request.url.hostname not in _LOOPBACK
        response.set_cookie(COOKIE, token, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

    async def logout(request: Request) -> Response:
        refuse_other_sites(request)
        response = RedirectResponse("/login", 303, HEADERS)
        response.delete_cookie(COOKIE)
        return response

    return [
        Route("/login", form),
        Route("/login", login, methods=["POST"]),
        Route("/logout", logout, methods=["POST"]),
    ]


def own_page(path: str) -> str:
    return path if _OWN_PAGE.fullmatch(path) else "/"


def refuse_other_sites(request: Request) -> None:
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    foreign = (
        site not in ("same-origin", "none")
        if site
        else origin and origin.partition("://")[2] != request.url.netloc
    )
    if foreign:
        raise HTTPException(403, "the form was sent from another site")
