import base64

import pytest

from gitops.features.teams.credentials import project, summary
from gitops.features.teams.pod_lifetimes import controller_label


def secret(name="s", kind="secretText", id="token", created="2026-01-01T00:00:00Z", annotations=(), **data):
    annotations = {"varroa.dev/credential-id": id, "varroa.dev/credential-kind": kind} | dict(annotations)
    encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
    return {
        "metadata": {"name": name, "creationTimestamp": created, "annotations": annotations},
        "data": encoded,
    }


def test_each_kind_takes_its_own_keys_and_no_other():
    secrets = [
        secret("1", "secretText", "a", secret=b"s", unrelated=b"x"),
        secret("2", "usernamePassword", "b", username=b"u", password=b"p"),
        secret("3", "sshPrivateKey", "c", username=b"u", privateKey=b"k"),
        secret("4", "secretFile", "d", file=b"\xff"),
    ]
    found = [
        {k: v for k, v in each.items() if k not in ("kind", "description")}
        for each in project("t", list(map(summary, secrets))).credentials
    ]
    assert found == [
        {"id": "a", "secret": "s"},
        {"id": "b", "username": "u", "password": "p"},
        {"id": "c", "username": "u", "privateKey": "k", "passphrase": ""},
        {"id": "d", "filename": "d", "file": "/w=="},
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (secret(id="", secret=b"x"), "credential-id"),
        (secret(id="${x}", secret=b"x"), "credential-id"),
        (secret(kind="secretTxt", secret=b"x"), "credential-kind"),
        (secret(kind="usernamePassword", username=b"u"), "needs the key password"),
        (secret(secret=b"\xff"), "not UTF-8"),
        (secret(kind="usernamePassword", username=b"u\0", password=b"p"), "its username holds a control"),
        (
            secret(secret=b"x", annotations={"varroa.dev/credential-description": "\a"}),
            "its description holds",
        ),
        (
            secret(kind="secretFile", file=b"x", annotations={"varroa.dev/credential-filename": "../x"}),
            "no folder",
        ),
        (secret(kind="secretFile", file=b"x" * 900_000), "700 KiB"),
        (
            secret("a-later-one", id="good", created="2026-01-02T00:00:00Z", secret=b"x"),
            'Secret "z" already has the id',
        ),
    ],
)
def test_a_bad_or_duplicate_secret_is_skipped_alone(bad, reason):
    projection = project("t", [summary(bad), summary(secret("z", id="good", secret=b"kept"))])
    [skipped] = projection.skipped
    assert (skipped.code, reason in skipped.message) == ("CredentialSkipped", True)
    assert [each["secret"] for each in projection.credentials] == ["kept"]


def test_a_cells_pods_are_known_by_the_label_that_the_plugin_derives_from_its_url():
    assert (
        controller_label("http://jenkins:8080")
        == controller_label("http://jenkins:8080/")
        == "http___jenkins_8080x"
    )
    assert controller_label(f"https://{'a' * 50}.{'b' * 55}") == f"x{'b' * 55}x"
