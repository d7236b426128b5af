"""Concurrency limits, locks and exports, through the API and real `gate` processes."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.builds import Agent, Caller, account
from tests.support.platform import CONTROLLER_FLAGS
from tests.support.programs import processes_naming, provide
from tests.support.repos import CELL, ROOT, tenant
from tests.support.waiting import eventually

ONE_DEPLOY = [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}]


@pytest.fixture
def gates():
    started = []
    yield started
    for gate in started:
        with gate:
            gate.kill()


@pytest.fixture
def agent(platform):
    platform.push(CELL, tenant(concurrencyLimits=ONE_DEPLOY))
    return Agent(platform, "payments")


def claims(platform):
    leases = platform.api.list("leases", "varroa-system", "varroa.dev/claim")
    found = (json.loads(lease["metadata"]["annotations"]["varroa.dev/claim"]) for lease in leases)
    return sorted(found, key=lambda claim: claim["since"])


def test_fifty_gates_never_pass_the_limit_and_start_in_order_though_the_controller_is_killed(
    platform, gates, tmp_path
):
    platform.push(CELL, tenant(concurrencyLimits=[{"name": "tests", "jobs": ["test/*"], "max": 4}]))
    agent, log = Agent(platform, "payments"), tmp_path / "log"
    log.touch()
    script = 'echo "+$0" >> "$1"; read line; echo "-$0" >> "$1"'
    gates += [agent.gate("--job", f"test/{n}", "--", "sh", "-c", script, str(n), log) for n in range(50)]
    eventually(lambda: len(claims(platform)) == 50, seconds=120)
    line = [int(claim["job"].removeprefix("test/")) for claim in claims(platform)]

    def started():
        return [int(entry) for entry in log.read_text().split() if entry[0] == "+"]

    eventually(lambda: len(started()) >= 4)
    # The first four raced each other for slots that were free. All the others had to wait.
    line = started() + [number for number in line if number not in started()]
    for turn, number in enumerate(line):
        if turn == 20:
            platform.controller.stop(grace=0)
        gates[number].stdin.write("\n")
        gates[number].stdin.flush()
        if turn == 20:
            port = int(platform.controller.url.rpartition(":")[2])
            platform.controller = platform.product.start_controller(*CONTROLLER_FLAGS, port=port)
        eventually(lambda turn=turn: len(started()) >= min(turn + 5, 50))

    assert [gate.wait(30) for gate in gates] == [0] * 50
    assert started() == line
    entries = log.read_text().split()
    assert max(sum(1 if each[0] == "+" else -1 for each in entries[:end]) for end in range(101)) == 4
    assert claims(platform) == []


def test_a_gate_passes_on_its_commands_output_exit_code_and_signals_and_releases(platform, agent, gates):
    trapping = 'trap "exit 7" TERM; echo ready; while :; do sleep 0.1; done'
    gates.append(holder := agent.gate("--job", "deploy/a", "--", "sh", "-c", trapping))
    assert holder.stdout.readline() == "ready\n"
    gates.append(impatient := agent.gate("--job", "deploy/b", "--timeout", "1s", "--", "echo", "ran"))
    gates.append(interrupted := agent.gate("--job", "deploy/c", "--", "echo", "ran"))
    gates.append(
        last := agent.gate(
            "sh", "-c", "echo ran; kill -USR1 $$", env=os.environ | {"JOB_NAME": "payments/deploy/d"}
        )
    )
    assert "the limit deploys" in interrupted.stderr.readline()
    interrupted.terminate()
    assert (interrupted.wait(), interrupted.stdout.read()) == (128 + signal.SIGTERM, "")
    assert (impatient.wait(), impatient.stdout.read(), "timed out" in impatient.stderr.read()) == (
        2,
        "",
        True,
    )

    holder.terminate()
    assert holder.wait() == 7
    assert (last.wait(), last.stdout.read()) == (128 + signal.SIGUSR1, "ran\n")
    gates.append(missing := agent.gate("--job", "x", "--", "no-such-program"))
    assert (missing.wait(), claims(platform)) == (127, [])


def test_a_gates_command_gets_the_environment_that_the_gate_was_given(agent, gates):
    given = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
    gates.append(gate := agent.gate("--job", "x", "--", "env", env=given))
    assert dict(line.split("=", 1) for line in gate.stdout.read().splitlines()) == given


def test_a_holder_that_dies_loses_its_slot_and_one_that_loses_its_slot_is_stopped(
    platform, agent, gates, tmp_path
):
    command = ["--job", "deploy/a", "--ttl", "3s", "--", "sh", "-c", "echo ready; read line", tmp_path]
    gates.append(first := agent.gate(*command))
    assert first.stdout.readline() == "ready\n"
    first.kill()
    first.wait()
    eventually(lambda: not processes_naming(f"read line {tmp_path}"))
    gates.append(second := agent.gate(*command))
    assert second.stdout.readline() == "ready\n"

    [lease] = platform.api.list("leases", "varroa-system", "varroa.dev/claim")
    platform.api.delete("leases", f"varroa-system/{lease['metadata']['name']}")
    assert (second.wait(), "the slot was lost" in second.stderr.read()) == (2, True)

    gates.append(third := agent.gate(*command))
    assert third.stdout.readline() == "ready\n"
    agent.token_file.write_text("revoked")
    assert (third.wait(), "the heartbeat failed" in third.stderr.read()) == (2, True)


def test_the_documented_curl_form_waits_runs_and_releases(platform, agent, gates):
    provide("curl", "curl")
    agent.claim("first", "deploy/a")
    eventually(lambda: agent.state("first") == "running")
    command = [
        "sh",
        ROOT / "docs/gate.sh",
        'deploy/"b" & c',
        "payments/a b",
        "payments/db",
        "--",
        "sh",
        "-c",
        "read n; exit $n",
    ]
    gates.append(gate := subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | agent.env))
    waiting = eventually(lambda: claims(platform)[1:])[0]
    assert (waiting["job"], waiting["locks"], gate.poll()) == (
        'deploy/"b" & c',
        ["payments/a b", "payments/db"],
        None,
    )
    agent.must("DELETE", "claims/first")
    gate.communicate(b"5\n", timeout=30)
    assert (gate.returncode, claims(platform)) == (5, [])


def test_a_lock_is_lent_only_by_an_export_and_an_edit_takes_effect_at_once(platform):
    lending = tenant("lender", exports=[{"locks": ["prod"], "callers": ["payments"]}])
    platform.push(CELL, lending, tenant(), tenant("search"))
    owner, borrower, stranger = (Agent(platform, name) for name in ("lender", "payments", "search"))
    refusals = [
        stranger.call("POST", "claims", {"job": "j", "locks": [lock]})
        for lock in ("lender/prod", "nobody/prod")
    ]
    assert [status for status, _ in refusals] == [403, 403]
    assert refusals[0][1]["error"].replace("lender", "nobody") == refusals[1][1]["error"]
    assert borrower.call("POST", "claims", {"job": "j", "locks": ["lender/other"]})[0] == 403

    borrower.claim("holds", "secret-job", locks=["lender/prod"])
    assert borrower.call("POST", "claims/holds/heartbeat")[0] == 200
    borrower.claim("waits", locks=["lender/prod"])
    owner.claim("own", locks=["lender/prod"])
    viewer = Caller(platform, {"Authorization": f"Bearer {platform.product.viewer_token()}"})
    eventually(lambda: len(viewer.must("GET", "teams/lender")["waiting"]) == 2)
    [row] = viewer.must("GET", "teams/lender")["running"]
    assert (row["team"], row["job"], row["locks"], row["id"]) == ("payments", "", ["lender/prod"], "")

    platform.push(tenant("lender"))
    assert [borrower.call("POST", f"claims/{each}/heartbeat")[0] for each in ("holds", "waits")] == [200, 403]
    borrower.must("DELETE", "claims/holds")
    assert owner.call("POST", "claims/own/heartbeat")[0] == 200
    assert borrower.state("waits") == "waiting"


def test_one_tenants_token_gets_nothing_of_anothers(platform, agent):
    platform.push(tenant("search"))
    other = Agent(platform, "search")
    agent.claim("mine", "deploy/a")
    assert agent.claim("mine", "deploy/a")["limits"] == ["deploys"]
    assert agent.call("POST", "claims", {"id": "mine", "job": "deploy/b"})[0] == 409
    attempts = [
        ("GET", "claims/mine"),
        ("POST", "claims/mine/heartbeat"),
        ("DELETE", "claims/mine"),
        ("GET", "teams/payments"),
    ]
    assert [other.call(*attempt)[0] for attempt in attempts] == [404] * 4
    assert other.call("POST", "claims", {"job": "deploy/a", "team": "payments"})[0] == 400
    assert other.call("POST", "claims", {"job": "../payments/deploy/a"})[0] == 400
    assert other.call("POST", "starts", {"job": "deploy/a", "team": "payments"})[0] == 403
    assert (other.claim("mine", "deploy/a")["limits"], other.must("GET", "teams")["total"]) == ([], 0)

    impostors = [
        account(platform, "team-search", "varroa-agent-payments"),
        account(platform, "team-payments", "other"),
    ]
    assert [each.call("POST", "claims", {"job": "a"})[0] for each in (*impostors, Caller(platform, {}))] == [
        403,
        403,
        401,
    ]
    assert agent.call("POST", "claims/mine/heartbeat")[0] == 200
