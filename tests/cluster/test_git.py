"""Git at its worst, private repositories, and tenants' own."""

import base64
import contextlib
import json
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from tests.support.gitea import USER, ssh_key_pair
from tests.support.manual import in_a_sentence
from tests.support.programs import processes_naming, provide
from tests.support.proxy import Tarpit
from tests.support.repos import CELL, GitRepo, Offline, bundle, jenkins, settings, team, template, tenant
from tests.support.waiting import eventually

TEMPLATES = "bundles/payments/jenkins.yaml"


def version(image):
    return {TEMPLATES: jenkins([template("go", image)])}


@pytest.fixture
def tarpit():
    with contextlib.closing(Tarpit()) as server:
        yield f"https://127.0.0.1:{server.port}/hangs.git"


def test_a_force_push_converges_and_a_tag_cannot_pose_as_the_branch(platform):
    first = platform.push(CELL, tenant())
    platform.push(version("dropped"))
    platform.repo.git("tag", "main")
    platform.repo.git("reset", "--hard", first)
    commit = platform.push(version("forced"))
    assert (platform.config_repo().status["appliedRevision"], platform.images()) == (
        commit,
        {"payments-go": "forced"},
    )


@pytest.mark.parametrize("damage", ["a stale lock", "corrupt objects", "a missing HEAD"])
def test_the_clone_is_disposable(platform, damage):
    platform.push(CELL, tenant())
    clones = list(platform.plane.folder.glob("varroa-clones-*/*/HEAD"))
    clone = max(clones, key=lambda head: head.stat().st_mtime).parent
    if damage == "a stale lock":
        (clone / "shallow.lock").touch()
        (clone / "refs/varroa/target.lock").touch()
    elif damage == "a missing HEAD":
        (clone / "HEAD").unlink()
    else:
        for file in [path for path in (clone / "objects").rglob("*") if path.is_file()]:
            file.chmod(0o600)
            file.write_bytes(b"garbage")
    platform.push(version("after"))
    assert (platform.config_repo().is_ready, platform.images()) == (True, {"payments-go": "after"})


def test_one_commit_breaks_one_team_and_edits_another(platform):
    platform.push(CELL, tenant("payments"), tenant("search"))
    before = platform.generated("payments")
    platform.push(
        tenant("payments", [template("go", "new")], members=0), tenant("search", [template("go", "new")])
    )
    eventually(lambda: platform.team("payments").reason == "InvalidValue")
    assert (
        "teams/payments.yaml:17: spec.pipelines.members: 0 must be 1 to 16"
        in platform.team("payments").message
    )
    assert (platform.generated("payments"), platform.images()) == (before, {"payments-golang": "busybox"})
    assert (platform.team("search").is_ready, platform.images("search")) == (True, {"search-go": "new"})
    platform.push(tenant("payments", [template("go", "new")]))
    assert platform.images() == {"payments-go": "new"}
    eventually(lambda: platform.team("payments").is_ready)


def test_a_config_repo_that_hangs_stops_no_drift_repair_and_leaks_no_process(platform, tarpit):
    commit = platform.push(CELL, tenant())
    platform.connect(tarpit, interval="1h")
    hung = eventually(lambda: processes_naming(tarpit))
    platform.api.delete("configmaps", "jenkins/varroa-tenant-payments.lts-1")
    eventually(platform.images)
    assert hung <= processes_naming(tarpit)
    eventually(lambda: "did not finish in 5 seconds" in platform.config_repo().message)
    repo = platform.config_repo()
    assert (repo.condition("Fetched")["reason"], repo.status["appliedRevision"]) == ("SourceStale", commit)
    assert (processes_naming(tarpit), platform.team("payments").is_ready) == (set(), True)


def test_a_tenants_repo_that_hangs_holds_up_that_tenant_alone(platform, tarpit):
    platform.push(
        CELL, tenant("payments"), tenant("search"), {"s.yaml": settings(allowedBundleHosts=["127.0.0.1"])}
    )
    remote = {"composed/payments.yaml": bundle("payments", {"gitSource": {"repoURL": tarpit}})}
    platform.push(remote, tenant("search", [template("go", "new")]))
    # The fetch has yet to time out.
    assert (platform.images("search"), platform.team("payments").reason) == (
        {"search-go": "new"},
        "Progressing",
    )
    assert not platform.seen("composedbundles", "team-payments/payments").is_ready
    commit = platform.config_repo().status["appliedRevision"]
    platform.cli("status", "--wait", "--revision", commit, "--timeout", "1s", code=1)
    eventually(lambda: platform.team("payments").reason == "SourceUnavailable")
    assert (platform.images(), platform.config_repo().is_ready) == ({"payments-golang": "busybox"}, True)


def test_a_private_repo_over_https_and_no_secret_in_any_output(platform, gitea):
    marker, name = "MARKER-7f3a", gitea.create_repo()
    platform.repo.commit(CELL, tenant())
    gitea.push(platform.repo, name)
    platform.put_secret(
        "varroa-system/git", {"username": USER, "password": marker, "ca.crt": gitea.authority}
    )
    platform.connect(f"{gitea.url}/{name}.git", secretRef={"name": "git"})
    assert platform.sync().reason == "SourceUnavailable"
    outputs = [platform.cli("status", code=1).stdout]

    platform.put_secret("varroa-system/git", {"token": gitea.token + "\n", "ca.crt": gitea.authority})
    assert platform.sync().is_ready
    annotations = {"varroa.dev/credential-id": "x", "varroa.dev/credential-kind": "usernamePassword"}
    labels = {"varroa.dev/tenant-credential": "true"}
    platform.put_secret("team-payments/bad", {"password": marker}, labels=labels, annotations=annotations)
    leaks = {
        "secret.yaml": f"apiVersion: v1\nkind: Secret\nstringData: {{a: {marker}}}",
        "bad.yaml": f"a: {marker}: b",
    }
    platform.repo.commit(leaks, {TEMPLATES: f"credentials: {{password: {marker}}}"})
    gitea.push(platform.repo, name)
    assert platform.sync().reason == "SyntaxError"
    eventually(
        lambda: sorted(platform.team("payments").warnings) == ["BundleKeysIgnored", "CredentialSkipped"]
    )

    outputs += [platform.cli("status", *flags, code=1).stdout for flags in ([], ["--format", "json"])]
    outputs += [
        platform.cli("check", platform.repo.folder, code=1).stdout,
        platform.controller.log.read_text(),
    ]
    outputs += [
        json.dumps(platform.api.list(kind))
        for kind in ("events", "teams", "configrepos", "composedbundles", "configmaps")
    ]
    with urllib.request.urlopen(f"{platform.controller.url}/metrics") as response:
        outputs.append(response.read().decode())
    encoded = base64.b64encode(f"{USER}:{marker}".encode()).decode()
    for secret in (marker, encoded, gitea.token, platform.secrets()[0]):
        assert not [output for output in outputs if secret in output]


def test_a_private_repo_over_ssh_needs_the_right_host_key(platform, gitea):
    provide("ssh", "openssh")
    platform.controller.stop()
    platform.start_controller()
    name, (private, public) = gitea.create_repo(), ssh_key_pair()
    gitea.call("POST", f"/repos/{name}/keys", {"title": "sync", "key": public, "read_only": True})
    platform.repo.commit(CELL, tenant())
    gitea.push(platform.repo, name)
    impostor = f"[127.0.0.1]:{gitea.ssh_port} {ssh_key_pair()[1]}"
    platform.connect(f"ssh://git@127.0.0.1:{gitea.ssh_port}/{name}.git", secretRef={"name": "git"})
    for data, complaint in [
        ({"identity": private}, "known_hosts"),
        ({"identity": private, "known_hosts": impostor}, "Host key verification failed"),
    ]:
        platform.put_secret("varroa-system/git", data)
        assert complaint in platform.sync().message
    assert platform.team_names == []
    platform.put_secret("varroa-system/git", {"identity": private.strip(), "known_hosts": gitea.known_hosts})
    assert (platform.sync().is_ready, platform.team_names) == (True, ["payments"])


def test_the_host_keys_that_the_manual_scans_are_accepted(gitea):
    provide("ssh-keyscan", "openssh")
    command = in_a_sentence("ssh-keyscan").replace("HOST", f"-p {gitea.ssh_port} 127.0.0.1")
    lines = subprocess.check_output(command.split(), text=True).splitlines()
    assert gitea.known_hosts.strip() in lines
    assert Offline({"settings.yaml": settings(sshKnownHosts=lines)}).errors == []


def test_a_bundle_from_a_tenants_own_repo_is_polled_with_its_own_secret(platform, gitea, tmp_path):
    name, theirs = gitea.create_repo(), GitRepo(tmp_path / "theirs")
    theirs.commit({"ci/jenkins.yaml": jenkins([template("go", "first"), {"name": "default"}])})
    gitea.push(theirs, name)
    source = {
        "gitSource": {
            "repoURL": f"{gitea.url}/{name}.git",
            "revision": "main",
            "path": "ci",
            "secretRef": "their-git",
        }
    }
    remote = {f"composed/{each}.yaml": bundle(each, source) for each in ("payments", "search")}
    platform.push(CELL, tenant("payments"), tenant("search"), remote)
    assert platform.team("payments").reason == "HostNotAllowed"

    platform.put_secret("team-payments/their-git", {"password": gitea.token, "ca.crt": gitea.authority})
    platform.push({"s.yaml": settings(allowedBundleHosts=["127.0.0.1"])})
    eventually(lambda: platform.images() == {"payments-go": "first"})
    eventually(lambda: "there is no Secret team-search/their-git" in platform.team("search").message)
    [skipped] = eventually(lambda: platform.team("payments").status["warnings"])
    assert skipped["file"] == f"{gitea.url}/{name}.git//ci/jenkins.yaml"
    theirs.commit({"ci/jenkins.yaml": jenkins([template("go", "second")])})
    gitea.push(theirs, name)
    eventually(lambda: platform.images() == {"payments-go": "second"})


def test_check_reads_another_repo_only_when_asked_to(platform, gitea, tmp_path, monkeypatch):
    name, theirs = gitea.create_repo(), GitRepo(tmp_path / "theirs")
    gitea.call("PATCH", f"/repos/{name}", {"private": False})
    theirs.commit({"jenkins.yaml": jenkins([{"name": "default"}])})
    gitea.push(theirs, name)
    platform.repo.commit(
        CELL,
        tenant(),
        {"composed/payments.yaml": bundle("payments", {"gitSource": {"repoURL": f"{gitea.url}/{name}.git"}})},
    )
    platform.repo.git("remote", "add", "origin", f"{gitea.url}/platform/config.git")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(gitea.folder / "ca.crt"))
    assert "warning[BundleNotChecked]" in platform.cli("check", platform.repo.folder).stdout
    assert "warning[PodTemplateSkipped]" in platform.cli("check", platform.repo.folder, "--fetch").stdout


@contextlib.contextmanager
def signing_key(kind):
    """The git settings and environment that sign with a new key, and the Secret's data that trusts it."""
    # An agent's socket needs a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory() as folder:
        if kind == "ssh":
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{folder}/key"], check=True)
            trusted = {"allowed_signers": "test@example.com " + Path(folder, "key.pub").read_text()}
            yield ["-c", "gpg.format=ssh", "-c", f"user.signingkey={folder}/key"], {}, trusted
            return
        gpg = ["gpg", "--homedir", folder, "--batch", "--passphrase", ""]
        try:
            subprocess.run(
                [*gpg, "--quick-generate-key", "Test <test@example.com>", "ed25519"],
                check=True,
                capture_output=True,
            )
            public = subprocess.run(
                [*gpg, "--armor", "--export"], check=True, capture_output=True, text=True
            ).stdout
            yield [], {"GNUPGHOME": folder}, {"release.asc": public}
        finally:
            subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=True)


@pytest.mark.parametrize("kind", ["ssh", "openpgp"])
def test_only_a_commit_signed_by_a_trusted_key_is_applied(platform, kind):
    provide("ssh-keygen", "openssh")
    provide("gpg", "gnupg")
    platform.controller.stop()
    platform.start_controller()

    def commit(image, key):
        platform.repo.commit(CELL, tenant(), version(image), {"a.yaml": team("a")})
        if key:
            platform.repo.git(
                *key[0], "commit", "--amend", "--allow-empty", "--no-edit", "--gpg-sign", **key[1]
            )

    with signing_key(kind) as trusted, signing_key(kind) as other:
        platform.put_secret("varroa-system/signers", trusted[2])
        commit("signed", trusted)
        platform.connect(verify={"secretRef": {"name": "signers"}})
        assert platform.sync().is_ready
        for key in (None, other):
            commit("untrusted", key)
            assert "is not signed by a trusted key" in platform.sync().message
            assert platform.images() == {"payments-go": "signed"}
