"""The API and the pages, without a browser."""

import contextlib
import http.client
import json
import re
import uuid
from urllib.parse import urlencode

import jsonschema
import pytest
import yaml

from tests.support.platform import CONTROLLER_FLAGS, metric, scrape
from tests.support.repos import (
    CELL,
    ROOT,
    cell,
    environment,
    pipelines,
    settings,
    shared_cloud,
    team,
    template,
    tenant,
)
from tests.support.waiting import eventually

PAGES = ("/", "/teams", "/teams/payments", "/cells", "/history")
API = ("/api/v1/status", "/api/v1/teams", "/api/v1/teams/payments", "/api/v1/openapi.json")
MEMBER = {"X-Forwarded-User": "someone", "X-Forwarded-Groups": "other, payments-group"}


def connection_to(server):
    return contextlib.closing(http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30))


def request(server, path, headers=(), body=None):
    with connection_to(server) as connection:
        connection.request("POST" if body else "GET", path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def api(server, path, headers):
    status, body, _ = request(server, f"/api/v1/{path}", headers)
    assert status == 200, body
    return json.loads(body)


@pytest.fixture
def replica(platform):
    """One that does not lead, behind an authenticating proxy."""
    platform.push()
    server = platform.product.start_controller(*CONTROLLER_FLAGS, "--trust-proxy-headers", name="replica")
    yield server.wait_until_ready()
    assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()


def test_every_route_needs_an_identity_and_proxy_headers_are_not_one_by_default(platform):
    for headers in ({}, MEMBER, {"Authorization": "Bearer wrong"}, {"Cookie": "varroa-token=wrong"}):
        assert {request(platform.controller, path, headers)[0] for path in (*API, "/api/v1/events")} == {401}
        assert {
            request(platform.controller, path, headers)[2]["Location"].partition("?")[0] for path in PAGES
        } == {"/login"}


def test_logging_in_sets_a_safe_cookie_and_leads_only_to_our_own_pages(platform, viewer):
    valid = viewer["Authorization"].split()[1]

    def login(next="/teams", token=valid, **headers):
        return request(platform.controller, "/login", headers, urlencode({"token": token, "next": next}))

    status, _, headers = login(Host="varroa.example.com")
    assert (status, headers["Location"]) == (303, "/teams")
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(headers["Set-Cookie"].split("; "))
    status, _, page = request(platform.controller, "/", {"Cookie": headers["Set-Cookie"].partition(";")[0]})
    assert (
        status,
        "default-src 'none'" in page["Content-Security-Policy"],
        "unsafe" in page["Content-Security-Policy"],
    ) == (200, True, False)
    assert {
        login(next)[2]["Location"] for next in ("//example.com", "https://example.com", "/\\example.com")
    } == {"/"}
    assert {login(Origin=origin)[0] for origin in ("https://elsewhere.example.com", "http://[x")} == {403}
    status, body, _ = login(token="not-a-token")
    assert (status, "not-a-token" in body) == (401, False)


def test_an_authorizer_is_told_all_that_the_authenticator_said_of_a_user(platform):
    """GKE's and Azure's authorizers know a user by `extra`. An account's token has that too, and a `uid`."""
    token, mark = platform.product.viewer_token(), len(platform.audit())
    user = json.loads(platform.kubectl("--token", token, "auth", "whoami", "-o", "json").stdout)
    user = user["status"]["userInfo"]
    api(platform.controller, "teams", {"Authorization": f"Bearer {token}"})

    def reviews():
        asked = (each.get("requestObject", {}).get("spec", {}) for each in platform.audit(mark))
        return [spec for spec in asked if spec.get("user") == user["username"]]

    [review] = eventually(reviews)
    assert [review.get(key) for key in ("uid", "groups", "extra")] == [
        user["uid"],
        user["groups"],
        user["extra"],
    ]


def test_the_api_tells_each_state_and_matches_its_description(platform, viewer):
    rules = {"runs": "400d", "jobs": [{"job": "pr-*", "runs": "7d"}]}
    files = CELL | tenant(templates=[template("golang", yaml="${HOME}"), template("node")], retention=rules)
    files |= tenant("lender", exports=[{"locks": ["prod"], "callers": ["payments", "a"]}]) | {
        "s.yaml": settings(retention={"runs": "90d"})
    }
    files |= {
        "a.yaml": team("a"),
        "b.yaml": team("b", roleRef="x"),
        "c.yaml": team("c", namespaces=["absent"], provisionNamespaces=False),
    }
    commit = platform.push(files)
    platform.api.patch("teams", "a", {"metadata": {"annotations": {"varroa.dev/paused": "incident"}}})
    platform.api.patch("rolebindings", "team-payments/team-payments", {"subjects": None})
    counts = {"blocked": 1, "held": 0, "waiting": 1, "progressing": 0, "paused": 1, "warned": 1, "synced": 1}
    eventually(lambda: api(platform.controller, "status", viewer)["counts"] == counts)
    eventually(lambda: api(platform.controller, "teams/payments", viewer)["activity"])

    status, found, home = (
        api(platform.controller, path, viewer)
        for path in ("status", "teams?q=payments-golang", "teams/payments")
    )
    assert (status["version"], status["author"], status["stale"]) == (f"1.{commit[:12]}", "Test", [])
    assert [row["name"] for row in status["trouble"]] == ["b", "c", "a", "payments"]
    assert re.match(r"b\.yaml:\d+: spec.roleRef: ", status["trouble"][0]["summary"])
    [match] = found["teams"][0]["matches"]
    assert (found["total"], match["skipped"]["file"], match["skipped"]["line"]) == (
        1,
        "bundles/payments/jenkins.yaml",
        10,
    )
    for query, names in [
        ("q=LENDER-group", ["lender"]),
        ("q=absent", ["c"]),
        ("state=paused", ["a"]),
        ("cell=jenkins/lts-1&page=9", ["payments", "lender"]),
    ]:
        assert [row["name"] for row in api(platform.controller, f"teams?{query}", viewer)["teams"]] == names
    [gone] = api(platform.controller, "teams?q=payments-nodejs", viewer)["teams"][0]["matches"]
    assert (gone["exists"], match["exists"]) == (False, False)
    assert api(platform.controller, "teams?q=payments-node", viewer)["teams"][0]["matches"][0]["exists"]
    assert [each["labels"] for each in home["templates"]] == [["payments-default"], ["payments-node"]]
    assert [(each["jobs"], each["effective"]) for each in home["retention"]] == [
        ("pr-*", "7d"),
        (None, "90d"),
    ]
    assert home["imports"] == [{"owner": "lender", "job": None, "locks": ["prod"], "callers": ["payments"]}]
    assert home["activity"][0]["reason"] == "DriftRepaired"
    assert {
        request(platform.controller, path, viewer)[0]
        for path in (*PAGES, "/teams/a", "/teams/b", "/teams/lender")
    } == {200}

    description = api(platform.controller, "openapi.json", viewer)
    for path, answer in {"status": status, "teams": found, "teams/{name}": home}.items():
        schema = description["paths"][f"/api/v1/{path}"]["get"]["responses"]["200"]["content"][
            "application/json"
        ]["schema"]
        jsonschema.validate(answer, schema | {"components": description["components"]})
    assert metric(platform.controller, 'varroa_teams{state="blocked"}') == 1


def test_no_page_asks_for_an_approval_that_has_been_given(platform, viewer):
    def asking():
        pages = ("/", "/teams/payments", "/cells", "/clouds")
        return ["varroa-gitops approve" in request(platform.controller, each, viewer)[1] for each in pages]

    files = CELL | tenant() | {"cloud.yaml": shared_cloud("spare", online=False)}
    platform.push(files)
    platform.push(dict.fromkeys(files))
    eventually(lambda: all(asking()))
    platform.cli("pause")
    platform.cli("approve", "--yes")
    eventually(lambda: not any(asking()))
    assert "has been approved" in request(platform.controller, "/teams/payments", viewer)[1]


def test_held_deletions_show_their_command_and_a_stale_source_stops_the_green(platform, viewer):
    platform.push({"a.yaml": team("a")})
    eventually(lambda: "hero synced" in request(platform.controller, "/", viewer)[1])
    platform.push({"a.yaml": None})
    eventually(lambda: "varroa-gitops approve" in request(platform.controller, "/", viewer)[1])
    platform.connect("https://127.0.0.1:1/acme/config.git", forge=None)
    platform.sync()
    eventually(lambda: "Git cannot be read" in request(platform.controller, "/", viewer)[1])
    overview = request(platform.controller, "/", viewer)[1]
    assert ('class="stale"' in overview, "hero synced" in overview) == (True, False)
    platform.api.patch("configrepos", "default", {"spec": {"suspend": True}})
    eventually(lambda: "paused" in platform.config_repo().status)
    paused = eventually(
        lambda: (found := api(platform.controller, "status", viewer))["paused"] is not None and found
    )
    assert (paused["stale"], paused["problems"], paused["verdict"]) == ([], [], "blocked")
    source = api(platform.controller, "teams/a", viewer)["sourceUrl"]
    assert (
        source
        == f"https://127.0.0.1:1/acme/config/blob/{platform.config_repo().status['releasedRevision']}/a.yaml"
    )


def test_a_team_or_a_cell_whose_file_is_broken_is_not_shown_as_synced(platform, viewer):
    platform.push(CELL, {"a.yaml": team("a")})
    platform.push({"a.yaml": "spec: [", "cells/lts-1.yaml": cell(bogus=1)})
    # The API server has the status a moment before the controller's cache does.
    eventually(lambda: api(platform.controller, "status", viewer)["blockedCells"])
    status, home = (api(platform.controller, path, viewer) for path in ("status", "teams/a"))
    assert (home["state"], [each["reason"] for each in home["diagnostics"]]) == ("blocked", ["SyntaxError"])
    assert [each["key"] for each in status["blockedCells"]] == ["jenkins/lts-1"]
    assert "Git and the cluster differ" in request(platform.controller, "/", viewer)[1]


def test_one_teams_member_learns_nothing_of_another_on_any_replica(platform, replica, viewer):
    def everything():
        paths = (*PAGES, *API[:3], "/teams?q=a", "/teams?cell=jenkins/secret-cell")
        return "".join(request(replica, path, MEMBER)[1] for path in paths)

    platform.push(
        CELL,
        tenant(),
        {"secret-cell.yaml": cell("secret-cell", profile="other")},
        tenant("secret-one", [{"name": "default"}]),
        tenant("secret-two", profile="other"),
    )
    platform.push({"secret-blocked.yaml": team("secret-blocked", roleRef="x"), "secret-broken.yaml": "a: ["})
    platform.push({"teams/payments.yaml": team("payments", namespaces=["team-payments", "team-secret-one"])})
    eventually(
        lambda: (
            api(replica, "status", viewer)["counts"]["blocked"] == 2
            and api(replica, "status", viewer)["author"]
        )
    )
    eventually(lambda: "held by another Team" in everything())
    platform.push(tenant())
    eventually(lambda: api(replica, "status", MEMBER)["counts"]["synced"] == 1)
    assert "secret-" not in everything().replace("jenkins/secret-cell", "", 2)
    assert (
        sum(api(replica, "status", MEMBER)["counts"].values()),
        api(replica, "teams", MEMBER)["total"],
    ) == (1, 1)
    for prefix in ("/teams", "/api/v1/teams"):
        assert (
            request(replica, f"{prefix}/secret-one", MEMBER)[:2]
            == request(replica, f"{prefix}/no-such-team", MEMBER)[:2]
        )

    platform.connect(interval="1h")
    platform.sync()
    # The head's author and the fetch time reach this replica with the Lease, a moment after the rest.
    eventually(lambda: api(replica, "status", viewer) == api(platform.controller, "status", viewer))
    with connection_to(replica) as as_member, connection_to(replica) as as_viewer:

        def changes(connection, headers):
            connection.request("GET", "/api/v1/events", headers=headers)
            return (line for line in connection.getresponse() if line.startswith(b"event: changed"))

        mine, all_of_them = changes(as_member, MEMBER), changes(as_viewer, viewer)
        next(mine), next(all_of_them)
        # The viewer's events show that both streams have looked since each change.
        for number in range(3):
            platform.api.patch("teams", "secret-two", {"metadata": {"annotations": {"note": str(number)}}})
            next(all_of_them)
        assert replica.stop() == 0
        assert list(mine) == []


def test_a_team_can_be_granted_singly_and_a_lost_leader_shows(platform, replica, viewer):
    platform.push({"a.yaml": team("a"), "b.yaml": team("b")})
    platform.kubectl(
        "create", "clusterrole", "get-a", "--verb=get", "--resource=teams.varroa.dev", "--resource-name=a"
    )
    platform.kubectl("create", "clusterrolebinding", "get-a", "--clusterrole=get-a", "--group=auditors")

    def shown_to_an_auditor():
        # What a user may see is remembered for a while, so each look is another user's.
        auditor = {"X-Forwarded-User": uuid.uuid4().hex, "X-Forwarded-Groups": "auditors"}
        return [row["name"] for row in api(replica, "teams", auditor)["teams"]]

    eventually(lambda: api(replica, "teams", viewer)["total"] == 2)
    assert eventually(shown_to_an_auditor) == ["a"]
    assert api(replica, "teams", {"X-Forwarded-User": "stranger"})["total"] == 0
    platform.api.patch(
        "leases",
        "varroa-system/varroa-controller",
        {"spec": {"holderIdentity": "dead", "leaseDurationSeconds": 3600}},
    )
    try:
        eventually(
            lambda: (
                api(replica, "status", MEMBER)["stale"] == ["No controller is running, so nothing is synced"]
            )
        )
    finally:
        # It has lost the Lease, and would otherwise exit at some point in the next test.
        platform.controller.stop()
        platform.api.delete("leases", "varroa-system/varroa-controller")


def test_the_alerts_and_the_grafana_dashboard_use_metrics_that_exist(platform):
    [group] = yaml.safe_load((ROOT / "manifests/monitoring/alerts.yaml").read_text())["spec"]["groups"]
    panels = json.loads((ROOT / "manifests/monitoring/grafana-dashboard.json").read_text())["panels"]
    queries = [rule["expr"] for rule in group["rules"]] + [panel["targets"][0]["expr"] for panel in panels]
    used = {name.removesuffix("_bucket") for query in queries for name in re.findall(r"varroa_\w+", query)}
    exported = {
        name
        for server in (platform.controller, platform.webhook)
        for name in re.findall(r"# TYPE (\w+)", scrape(server))
    }
    assert len(used) > 10
    assert used - exported == set()


def test_every_answer_about_teams_says_when_it_may_be_out_of_date(platform, viewer):
    def doubts():
        return [api(platform.controller, path, viewer)["stale"] for path in ("teams", "teams/a", "clouds")]

    platform.push({"a.yaml": team("a")})
    eventually(lambda: doubts() == [[]] * 3)
    platform.connect(str(platform.repo.folder / "absent"))
    eventually(lambda: doubts() == [api(platform.controller, "status", viewer)["stale"] or None] * 3)


def test_search_finds_what_a_developer_would_type_or_paste(platform, viewer):
    def found(query):
        rows = api(platform.controller, f"teams?{urlencode({'q': query})}", viewer)["teams"]
        return {row["name"]: [(x["label"], x["source"], x["exists"]) for x in row["matches"]] for row in rows}

    nodes = [template(f"node{each}") for each in ("18", "20", "20-arm", "22", "22-arm")]
    runners = [{"name": "mac", "labels": ["xcode"], "webSocket": True}]
    platform.push(
        CELL,
        tenant(templates=[*nodes, template("node", yaml="${HOME}")], runners=runners),
        tenant("a", [template("node18"), template("broken", yaml="${HOME}")]),
        {"e.yaml": team("e", displayName="Équipe"), "c.yaml": shared_cloud("gpu", teams=["payments"])},
    )
    eventually(lambda: found("linux") == {"payments": [("linux", "cloud", True)]})
    assert list(found("node")) == ["payments", "a"]
    assert found("node")["payments"][0] == ("payments-node", "template", False)
    assert found("payments-xcode") == {"payments": [("payments-xcode", "runner", True)]}
    assert found("agent { label 'payments-node20' }") == {"payments": [("payments-node20", "template", True)]}
    assert found("payments-mac && !(payments-gone||linux)")["payments"] == [
        ("payments-gone", None, False),
        ("payments-mac", "runner", True),
        ("linux", "cloud", True),
    ]
    assert found("equipe") == found("ÉQUIPE") == {"e": []}
    assert "is on the shared cloud" in request(platform.controller, "/teams?q=linux", viewer)[1]


def text_of(platform, path, viewer):
    status, body, _ = request(platform.controller, path, viewer)
    assert status == 200
    return " ".join(re.sub(r"<[^>]*>", "", body).split())


def test_clouds_and_cells_tell_of_leases_refusals_held_deletions_and_evacuations(platform, viewer):
    def shows(path, *phrases):
        eventually(lambda: all(phrase in text_of(platform, path, viewer) for phrase in phrases), seconds=15)

    clouds = {f"{name}.yaml": shared_cloud(name, capacity=5) for name in "xy"}
    platform.push(CELL, tenant(), clouds)
    for name, cloud, phase in (("one", "x", None), ("over", "x", "Succeeded"), ("two", "y", None)):
        eventually(
            lambda cloud=cloud: platform.seen("resourcequotas", f"shared-{cloud}/varroa-capacity").status
        )
        platform.agent_pod(name, namespace=f"shared-{cloud}", account="varroa-shared-agent", phase=phase)
    shows("/clouds", "holds 1 lease of x, 1 lease of y", "one jenkins/lts-1, began just now", "it has ended")
    [root] = api(platform.controller, "clouds", viewer)["folders"]
    assert sum(each["leases"] for each in root["clouds"]) == root["cells"][0]["leases"] == 2

    platform.push({"x.yaml": shared_cloud("x", capacity=9), "cells/lts-1.yaml": cell(evacuate=True)})
    shows("/clouds", "Change refused", "x.yaml:", "The evacuation is stuck")
    shows("/cells", "The evacuation is stuck, since no other cell has room: payments")
    platform.push(
        clouds, {"y.yaml": shared_cloud("y", capacity=5, online=False), "cells/lts-2.yaml": cell("lts-2")}
    )
    shows("/cells", "Synced The evacuation is done")
    shows("/clouds", "Synced The evacuation is done")
    platform.push(dict.fromkeys([*clouds, *tenant(), *CELL, "cells/lts-2.yaml"]))
    shows("/cells", "its deletion waits for approval")
    shows("/clouds", "It has left git")


def test_a_teams_page_says_what_does_not_take_effect_and_when_an_environment_expires(platform, viewer):
    rules = {"jobs": [{"job": "app/**", "runs": "30d"}, {"job": "app/PR-*", "runs": "7d"}]}
    spec = {
        "namespaces": ["team-payments", "payments-other"],
        "pipelines": pipelines("payments", retention=rules),
    }
    platform.push(CELL, {"t.yaml": team("payments", **spec), "e.yaml": environment("preview", ttl="150m")})
    platform.put_secret(
        "payments-other/token", {"secret": "x"}, labels={"varroa.dev/tenant-credential": "true"}
    )
    eventually(lambda: "expires in 2 hours" in text_of(platform, "/teams/payments", viewer))
    platform.cli("pause", "payments", "--reason", "incident")
    eventually(lambda: "TeamPaused" in text_of(platform, "/teams/payments", viewer))
    eventually(lambda: "CredentialSkipped" in platform.team("payments").warnings)
    text = text_of(platform, "/teams/payments", viewer)
    for phrase in (
        "expires in 2 hours",
        "app/PR-*: 7d never applies, since app/** matches first",
        "These rules delete no build, since no Cell",
        "create it in namespace team-payments",
    ):
        assert phrase in text
    assert not re.search(r"\d\dT\d\d:", text)
