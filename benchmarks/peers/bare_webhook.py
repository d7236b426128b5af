"""A Starlette endpoint that parses a review and allows it. Arguments: port, certificate, key."""

import sys

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

port, certificate, key = sys.argv[1:]


async def validate(request):
    review = await request.json()
    answer = {"uid": review["request"]["uid"], "allowed": True}
    return JSONResponse({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": answer})


app = Starlette(routes=[Route("/validate", validate, methods=["POST"])])
uvicorn.run(
    app, port=int(port), ssl_certfile=certificate, ssl_keyfile=key, log_level="warning", access_log=False
)
