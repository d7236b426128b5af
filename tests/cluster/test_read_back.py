"""What is reported of cells that have no working Jenkins, and how seldom a cell is made to reload."""

import json
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from gitops.features.cells.objects import digests_of
from gitops.features.cells.tokens import half_life
from tests.support.platform import OURS, metric
from tests.support.repos import CELL, cell, shared_cloud, team, tenant
from tests.support.waiting import eventually


def state_of(obj, type_):
    return f"{obj.condition(type_).get('status')} {obj.condition(type_).get('reason')}"


def test_a_cell_on_a_closed_port_is_ready_but_neither_reachable_nor_loaded(platform):
    platform.push(CELL, tenant(), {"teams/plain.yaml": team("plain")})
    eventually(lambda: state_of(platform.seen("cells", "jenkins/lts-1"), "Reachable") == "False NoAnswer")
    found = platform.seen("cells", "jenkins/lts-1")
    silent = found.condition("Reachable")
    assert f"since {silent['lastTransitionTime']}: nothing accepts connections there" in silent["message"]
    assert (found.is_ready, platform.team("payments").is_ready) == (True, True)
    assert [state_of(each, "Loaded") for each in (found, platform.team("payments"))] == [
        "Unknown CellSilent"
    ] * 2
    assert platform.team("plain").condition("Loaded") == {}
    eventually(lambda: any(event.startswith("NoAnswer: ") for event in platform.events(found)))
    assert metric(platform.controller, 'varroa_tenants_loaded{status="Unknown"}') == 1

    assert "nothing accepts connections there" in platform.cli("status", "--wait").stdout
    waited = platform.cli("status", "--wait", "--loaded", "--timeout", "1s", code=1)
    assert "not loaded by Jenkins: Cell lts-1, Team payments" in waited.stderr
    verified = platform.cli("cell", "verify", "lts-1", code=1).stdout
    assert ("FAIL  Jenkins: nothing accepts" in verified, "fix: from outside" in verified) == (True, True)


@pytest.fixture
def impostor(platform):
    """Says that it runs exactly the cell's files, as a build that had taken the cell's address might."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            kinds = {"ConfigMap": "configmaps", "Secret": "secrets"}
            objects = [
                {"kind": kind} | each
                for kind in kinds
                for each in platform.api.list(kinds[kind], selector=OURS)
            ]
            answer = {"now": 2, "startedAt": 1, "busy": False, "files": digests_of(objects), "failures": []}
            self.send_response(200)
            self.send_header("X-Varroa-Signature", self.path.rpartition("signature=")[2])
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_answer_without_the_key_is_not_believed_and_a_cell_that_hangs_delays_no_other(platform, impostor):
    with socket.create_server(("127.0.0.1", 0)) as hanging:
        url = f"http://127.0.0.1:{hanging.getsockname()[1]}"
        cells = {"a.yaml": cell("a", profile="other", jenkinsUrl=url), "b.yaml": cell(jenkinsUrl=impostor)}
        platform.push(cells, tenant())
        eventually(
            lambda: state_of(platform.seen("cells", "jenkins/lts-1"), "Loaded") == "Unknown KeyNotLoaded"
        )
        assert state_of(platform.team("payments"), "Loaded") == "Unknown CellSilent"
        assert platform.seen("cells", "jenkins/a").condition("Reachable")["status"] != "True"


def test_the_first_token_to_reach_half_its_life_renews_all_on_its_cell_and_no_others(platform, clock):
    def tokens():
        shared = platform.seen("secrets", "jenkins/varroa-shared-clouds.lts-1")["data"]
        return [
            platform.secrets()[0],
            platform.secrets("search")[0],
            shared,
            platform.secrets("far", "far")[0],
        ]

    def due(name, cell="lts-1"):
        account = platform.api.get("serviceaccounts", f"team-{name}/varroa-cloud-{name}")
        return half_life(platform.secrets(name, cell)[0], account)

    platform.push(CELL, tenant())
    first = due("payments")
    # A token's times are whole seconds.
    eventually(lambda: datetime.now(UTC) > first - timedelta(hours=12, seconds=-1))
    others = {"far.yaml": cell("far", profile="far"), "cloud.yaml": shared_cloud("general")}
    platform.push(others, tenant("search"), tenant("far", profile="far"))
    before = eventually(tokens)
    assert min(due("search"), due("far", "far")) > first

    clock.move_to(first)
    eventually(
        lambda: [now != was for now, was in zip(tokens(), before, strict=True)] == [True, True, True, False]
    )


def test_a_paused_team_keeps_its_file_from_an_earlier_release_but_not_the_script_in_it(platform):
    platform.push(CELL, tenant())
    platform.api.patch("teams", "payments", {"metadata": {"annotations": {"varroa.dev/paused": "incident"}}})
    eventually(lambda: platform.team("payments").status.get("paused"))
    key, file = "jenkins/varroa-tenant-payments.lts-1", "varroa-tenant-payments.yaml"
    configuration = platform.seen("configmaps", key)["data"][file].partition("\njobs:\n")[0]
    earlier = f"{configuration}\njobs:\n- script: |\n    folder('payments')\n"
    platform.api.patch("configmaps", key, {"data": {file: earlier}})
    eventually(
        lambda: (
            yaml.safe_load(platform.seen("configmaps", key)["data"][file]) == yaml.safe_load(configuration)
        )
    )
