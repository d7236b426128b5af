"""The pages, the API and the live updates. Every one of them goes through `guarded`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gitops.dashboard.folders import folder_tree
from gitops.dashboard.identity import Gatekeeper
from gitops.dashboard.login import login_routes
from gitops.dashboard.openapi import openapi
from gitops.dashboard.pages import HEADERS, page
from gitops.dashboard.search import find_teams
from gitops.dashboard.shapes import FolderTree, TeamPage
from gitops.dashboard.team_home import team_home
from gitops.dashboard.views import Sources, View
from gitops.kube.errors import ApiError

_LOOK_SECONDS = 0.5
# Often enough that no proxy closes the stream, and that the browser can tell when one has.
_KEEP_ALIVE_LOOKS = 20


class Dashboard:
    def __init__(self, sources: Sources, gatekeeper: Gatekeeper) -> None:
        self._sources, self._gatekeeper = sources, gatekeeper
        self.closing = False
        """Set it to end the live streams, which would otherwise hold up a shutdown."""

    @property
    def routes(self) -> list[BaseRoute]:
        handlers: dict[str, Callable[[Request, View], Response]] = {
            "/": lambda request, view: _page("overview", view, overview=view.status()),
            "/teams": lambda request, view: _page(
                "teams", view, found=_teams(request, view), **_filters(request)
            ),
            "/teams/{name}": _team_page,
            "/cells": lambda request, view: _page(
                "cells", view, cells=view.cells(), sees_all=view.viewer.sees_all
            ),
            "/clouds": lambda request, view: _page("clouds", view, folders=folder_tree(view)),
            "/api/v1/clouds": lambda request, view: _json(FolderTree(folders=folder_tree(view)).model_dump()),
            "/history": lambda request, view: _page("history", view, releases=view.releases()),
            "/api/v1/status": lambda request, view: _json(view.status().model_dump()),
            "/api/v1/teams": lambda request, view: _json(_teams(request, view).model_dump()),
            "/api/v1/teams/{name}": _team_json,
            "/api/v1/openapi.json": lambda request, view: _json(openapi()),
            "/api/v1/events": self._events,
        }
        static = Mount("/static", StaticFiles(packages=[("gitops.dashboard", "static")]))
        return [
            *(self._guarded(path, handler) for path, handler in handlers.items()),
            *login_routes(self._gatekeeper),
            static,
        ]

    def _guarded(self, path: str, handler: Callable[[Request, View], Response]) -> Route:
        is_api = path.startswith("/api/")

        def unavailable(message: str) -> Response:
            return (
                _json({"error": message}, 503)
                if is_api
                else page("message", 503, title="Unavailable", text=message)
            )

        async def endpoint(request: Request) -> Response:
            try:
                viewer = await self._gatekeeper.viewer(request)
            except ApiError:
                return unavailable("The API server cannot be reached to check who you are.")
            if viewer is None and is_api:
                return JSONResponse(
                    {"error": "an identity is required"}, 401, HEADERS | {"WWW-Authenticate": "Bearer"}
                )
            if viewer is None:
                here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
                return RedirectResponse(f"/login?{urlencode({'next': here})}", 303, HEADERS)
            if not self._sources.is_filled:
                return unavailable("The controller has not read the cluster yet.")
            return handler(request, View(self._sources, viewer))

        return Route(path, endpoint)

    def _events(self, request: Request, view: View) -> Response:
        """An event says only that the page should be fetched again, and comes only if it would differ."""

        async def stream() -> AsyncIterator[str]:
            last, looks, viewer = None, 0, view.viewer
            while not self.closing:
                try:
                    # A token that expires, or a right that is taken away, takes effect here too.
                    if not (current := await self._gatekeeper.viewer(request)):
                        yield "event: changed\ndata: 1\n\n"
                        return
                    viewer = current
                except ApiError:
                    return
                now = View(self._sources, viewer)
                signature, looks = (now.signature(), folder_tree(now)), looks + 1
                if signature != last:
                    yield "retry: 2000\nevent: changed\ndata: 1\n\n"
                elif looks % _KEEP_ALIVE_LOOKS == 0:
                    yield "event: alive\ndata: 1\n\n"
                last = signature
                await asyncio.sleep(_LOOK_SECONDS)

        return StreamingResponse(
            stream(), headers=HEADERS | {"X-Accel-Buffering": "no"}, media_type="text/event-stream"
        )


def _filters(request: Request) -> dict[str, str]:
    return {name: request.query_params.get(name, "")[:200] for name in ("q", "state", "cell")}


def _teams(request: Request, view: View) -> TeamPage:
    filters, number = _filters(request), request.query_params.get("page", "")[:9]
    return find_teams(
        view, filters["q"], filters["state"], filters["cell"], int(number) if number.isdecimal() else 1
    )


def _team_page(request: Request, view: View) -> Response:
    if home := team_home(view, request.path_params["name"]):
        return _page("team", view, team=home, section="teams")
    text = "There is no Team of this name that you may see."
    return page("message", 404, user=view.viewer.user, title="No such Team", text=text)


def _team_json(request: Request, view: View) -> Response:
    home = team_home(view, request.path_params["name"])
    return _json(home.model_dump()) if home else _json({"error": "there is no such Team"}, 404)


def _page(name: str, view: View, **values: object) -> Response:
    return page(name, 200, user=view.viewer.user, stale=view.stale, **values)


def _json(body: object, status: int = 200) -> Response:
    return JSONResponse(body, status, HEADERS)
