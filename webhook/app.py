"""The HTTP side."""

from collections.abc import Awaitable, Callable

import structlog
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from gitops.rules.kinds import KINDS
from gitops.serving import probe_routes, read_body
from webhook import metrics, review
from webhook.review import Verdict

# An object and its old self, each up to the API server's 3 MiB, and the envelope.
LARGEST_BODY = 7 * 1024 * 1024

log = structlog.get_logger()


def create_app(
    admit: Callable[[review.Request], Verdict],
    record: Callable[[review.Request], Awaitable[None]],
    can_judge: Callable[[], bool],
    trouble: Callable[[], str | None],
) -> Starlette:
    async def validate(http: Request) -> Response:
        try:
            request = review.parse(await _body(http))
        except review.Malformed as error:
            metrics.REQUESTS.labels("", "malformed").inc()
            raise HTTPException(400, str(error)) from None
        # An empty cache would say that every namespace is free.
        if not can_judge():
            raise HTTPException(503, "the caches are not filled yet")
        kind = request.kind if request.kind in KINDS else "other"
        try:
            with metrics.SECONDS.time():
                verdict = admit(request)
                response = JSONResponse(review.reply(request, verdict))
        except Exception:
            log.exception("a rule crashed", uid=request.uid, kind=kind)
            metrics.REQUESTS.labels(kind, "crashed").inc()
            return JSONResponse(review.crashed(request))
        _count(kind, verdict)
        if kind == "Environment" and not verdict.faults:
            response.background = BackgroundTask(record, request)
        return response

    return Starlette(routes=[Route("/validate", validate, methods=["POST"]), *probe_routes(trouble)])


async def _body(http: Request) -> bytes:
    if http.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "the content type must be application/json")
    return await read_body(http, LARGEST_BODY)


def _count(kind: str, verdict: Verdict) -> None:
    metrics.REQUESTS.labels(kind, "refused" if verdict.faults else "allowed").inc()
    for role, diagnostics in (("fault", verdict.faults), ("warning", verdict.warnings)):
        for diagnostic in diagnostics:
            metrics.DIAGNOSTICS.labels(diagnostic.code, role).inc()
