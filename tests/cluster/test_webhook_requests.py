"""Requests that the API server would never send."""

import asyncio
import contextlib
import http.client
import json
import socket
import ssl

import aiohttp

from gitops.serving import serving
from webhook.app import create_app

REQUEST = {
    "uid": "the-uid",
    "operation": "CREATE",
    "kind": {"group": "varroa.dev", "kind": "Team"},
    "object": {},
}
REVIEW = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": REQUEST}


def post(platform, body, content_type="application/json"):
    port = platform.product.webhook_port
    with contextlib.closing(
        http.client.HTTPSConnection("127.0.0.1", port, context=ssl._create_unverified_context())
    ) as connection:
        connection.request(
            "POST",
            "/validate",
            body if isinstance(body, str) else json.dumps(body),
            {"Content-Type": content_type},
        )
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_a_malformed_oversized_or_wrong_version_request_gets_a_clear_4xx(platform):
    for body, status, words in [
        ("{oops", 400, "not JSON"),
        ("[" * 100_000, 400, "not JSON"),
        ([], 400, "AdmissionReview"),
        (REVIEW | {"apiVersion": "admission.k8s.io/v1beta1"}, 400, "admission.k8s.io/v1"),
        (REVIEW | {"request": {}}, 400, "request.uid"),
        (REVIEW | {"request": REQUEST | {"object": "text"}}, 400, "object must be"),
        (REVIEW | {"request": REQUEST | {"object": None}}, 400, "request.object"),
        (" " * (8 * 1024 * 1024), 413, "7 MiB"),
    ]:
        answer = post(platform, body)
        assert (answer[0], words in answer[1]) == (status, True)
    assert post(platform, REVIEW, "text/plain")[0] == 415
    response = json.loads(post(platform, REVIEW)[1])["response"]
    assert (response["uid"], response["allowed"], response["status"]["code"]) == ("the-uid", False, 400)


def crash(request):
    raise KeyError("a detail that is not for the caller")


async def ask(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            serving(app, listener),
            aiohttp.ClientSession(url) as session,
            session.post("/validate", json=REVIEW) as response,
            session.get("/readyz") as ready,
        ):
            return response.status, await response.text(), ready.status


def test_a_crash_in_a_rule_is_a_refusal_that_carries_the_uid():
    status, body, _ = asyncio.run(ask(create_app(crash, crash, lambda: True, lambda: None)))
    response = json.loads(body)["response"]
    assert (status, response["uid"], response["allowed"], response["status"]["code"]) == (
        200,
        "the-uid",
        False,
        500,
    )
    assert ("the-uid" in response["status"]["message"], "not for the caller" in body) == (True, False)


def test_nothing_is_judged_and_it_is_not_ready_before_the_caches_are_filled():
    assert asyncio.run(ask(create_app(crash, crash, lambda: False, lambda: "teams: not listed yet"))) == (
        503,
        "the caches are not filled yet",
        503,
    )
