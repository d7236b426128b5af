import re
from functools import reduce

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from gitops.features.teams.credentials import project, summary
from gitops.model.runner import Runner
from tests.core.test_credentials import secret
from tests.core.test_render import merge_as_jcasc
from tests.support.repos import CELL, Offline, cell, tenant


def public(key):
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


HOST_KEY = public(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)))
SSH = {"host": "mac.example.com", "hostKey": f"{HOST_KEY} root@${{HOST}}", "credentialsId": "machines"}
RUNNERS = [
    {"name": "mac", "labels": ["macos"], "ssh": SSH},
    {"name": "ops-lab", "webSocket": True, "executors": 2},
]


def test_each_runner_is_a_permanent_exclusive_node_with_the_tenants_prefixes():
    mac, lab = (
        each["permanent"] for each in Offline(CELL, tenant(runners=RUNNERS)).jcasc()["jenkins"]["nodes"]
    )
    assert (mac["name"], mac["labelString"], mac["mode"]) == (
        "payments-mac",
        "varroa-tenant-payments payments-macos",
        "EXCLUSIVE",
    )
    assert mac["launcher"]["ssh"] == {
        "host": "mac.example.com",
        "port": 22,
        "credentialsId": "varroa-runner-payments.machines",
        "sshHostKeyVerificationStrategy": {"manuallyProvidedKeyVerificationStrategy": {"key": HOST_KEY}},
    }
    assert (lab["launcher"], lab["numExecutors"]) == ({"inbound": {"webSocket": True}}, 2)


def test_only_the_tenants_own_builds_may_use_its_runner_even_when_two_names_meet():
    result = Offline(
        CELL,
        tenant("pay", runners=RUNNERS),
        tenant("pay-ops", runners=[{"name": name, "webSocket": True} for name in ("lab", "rig")]),
    )
    files = [yaml.safe_load(text) for each in result.of_kind("ConfigMap") for text in each["data"].values()]
    jenkins = reduce(merge_as_jcasc, files)["jenkins"]
    roles = jenkins["authorizationStrategy"]["roleBased"]["roles"]

    def who_may(permission, node):
        held = [
            role
            for role in roles["global"] + roles["agents"]
            if re.fullmatch(role.get("pattern", ".*"), node)
        ]
        return [entry for role in held if permission in role["permissions"] for entry in role["entries"]]

    assert [each["permanent"]["name"] for each in jenkins["nodes"]] == ["pay-mac", "pay-ops-rig"]
    assert result.codes == ["RunnerSkipped"] * 2
    assert who_may("Agent/Build", "pay-mac") == [{"user": "svc-pay"}]
    assert who_may("Agent/Build", "pay-ops-rig") == [{"user": "svc-pay-ops"}]
    assert who_may("Agent/Connect", "pay-ops-rig") == [{"group": "pay-ops-group"}]
    assert (
        who_may("Agent/Build", "pay-golang-x7k2q")
        == who_may("Agent/Build", "jenkins-agent-b0000")
        == [{"group": "authenticated"}]
    )


@pytest.mark.parametrize(
    ("runner", "code", "field"),
    [
        ({"name": "a"}, "ExactlyOneOf", ""),
        ({"name": "a", "ssh": SSH, "webSocket": True}, "ExactlyOneOf", ""),
        ({"name": "gpu-x7k2q", "webSocket": True}, "NameReserved", ".name"),
        ({"name": "default", "webSocket": True}, "NameReserved", ".name"),
        ({"name": "a", "webSocket": True, "labels": ["x varroa-tenant-other"]}, "InvalidValue", ".labels[0]"),
        ({"name": "a", "webSocket": True, "workDir": "/${HOME}"}, "InvalidValue", ".workDir"),
        ({"name": "a", "ssh": SSH | {"host": "${readFile:/x}"}}, "InvalidValue", ".ssh.host"),
        ({"name": "a", "ssh": SSH | {"hostKey": HOST_KEY[:-4]}}, "InvalidValue", ".ssh.hostKey"),
        (
            {"name": "a", "ssh": SSH | {"hostKey": HOST_KEY.replace("ed25519", "rsa")}},
            "InvalidValue",
            ".ssh.hostKey",
        ),
        ({"name": "a", "ssh": SSH | {"hostKey": None}}, "FieldRequired", ".ssh.hostKey"),
    ],
)
def test_a_runner_that_jenkins_would_refuse_or_misread_is_an_error(runner, code, field):
    assert Offline(CELL, tenant(runners=[runner])).errors == [(code, f"spec.pipelines.runners[0]{field}")]


def test_the_usual_kinds_of_host_key_are_accepted():
    keys = [
        rsa.generate_private_key(65537, 2048),
        *(ec.generate_private_key(c()) for c in (ec.SECP256R1, ec.SECP521R1)),
    ]
    runners = [{"name": f"a{n}", "ssh": SSH | {"hostKey": public(key)}} for n, key in enumerate(keys)]
    assert Offline(CELL, tenant(runners=runners)).codes == []


def test_only_a_runners_own_login_reaches_the_system_store_and_stays_text():
    secrets = [
        secret("1", "sshPrivateKey", "machines", username=b"u", privateKey=b"${readFile:/x}"),
        secret("2", "usernamePassword", "unused", username=b"u", password=b"p"),
        secret("3", "secretText", "text", secret=b"s"),
    ]
    runners = [Runner.model_validate({"ssh": SSH | {"credentialsId": id}}) for id in ("machines", "text")]
    projection = project("payments", list(map(summary, secrets)), runners)
    [login] = [each["basicSSHUserPrivateKey"] for each in projection.for_runners]
    assert (login["scope"], login["privateKeySource"]["directEntry"]["privateKey"]) == (
        "SYSTEM",
        "^${readFile:/x}",
    )
    assert [each.field for each in projection.skipped] == ["spec.pipelines.runners[1].ssh.credentialsId"]


@pytest.mark.parametrize(
    ("ours", "theirs", "fields"),
    [
        ({"labels": ["x", "ops-default"]}, [], ["spec.pipelines.runners[0].labels[1]", "metadata.name"]),
        ({"name": "ops-default"}, [], ["spec.pipelines.runners[0].name", "metadata.name"]),
        (
            {"labels": ["ops-rig"]},
            [{"name": "rig", "webSocket": True}],
            ["spec.pipelines.runners[0].labels[0]", "spec.pipelines.runners[0].name"],
        ),
        ({"labels": ["ops-golang"]}, [], ["spec.pipelines.runners[0].labels[0]", "templates[0]"]),
    ],
)
def test_a_runner_with_a_label_of_a_namesake_is_kept_and_both_are_warned(ours, theirs, fields):
    runner = {"name": "mac", "webSocket": True} | ours
    tenants = tenant("pay", runners=[runner]) | tenant("pay-ops", runners=theirs)
    result = Offline(CELL, tenants)

    found = sorted(result.diagnostics, key=lambda each: each.team)
    assert [(d.code, d.team) for d in found] == [("LabelCollision", "pay"), ("LabelCollision", "pay-ops")]
    assert all(d.field.endswith(field) for d, field in zip(found, fields, strict=True))
    assert len(result.jcasc("pay")["jenkins"]["nodes"]) == 1
    assert Offline(CELL, {"cells/2.yaml": cell("lts-2")}, tenants).codes == []
