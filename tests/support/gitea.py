"""A real Gitea on loopback, over HTTPS and SSH."""

import base64
import contextlib
import hashlib
import json
import os
import secrets
import sqlite3
import ssl
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta

from cryptography.hazmat.decrepit.ciphers.modes import CFB
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from gitops.localcluster.binaries import conda_programs
from gitops.localcluster.processes import Process, answers, clean_environment, free_port
from tests.support.waiting import eventually
from webhook import pki

USER = "platform"

_CONFIG = """\
WORK_PATH = {folder}
RUN_MODE = prod
; CI runs as root, and this server lives for one test run on loopback.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
PROTOCOL = https
DOMAIN = 127.0.0.1
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = https://127.0.0.1:{port}/
CERT_FILE = {folder}/tls.crt
KEY_FILE = {folder}/tls.key
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
SSH_SERVER_HOST_KEYS = {folder}/host-key
SSH_ROOT_PATH = {folder}/ssh
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
SECRET_KEY = for-the-tests
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
; A channel can take an item for queued after it has left, and a pull request is then never found mergeable.
[queue.pr_patch_checker]
TYPE = level
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
"""


def ssh_key_pair():
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    return private.decode(), key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    ).decode()


def _decrypted(data):
    """Gitea stores the base64 of a value under AES-CFB, with the hash of its SECRET_KEY as the key."""
    cipher = Cipher(algorithms.AES(hashlib.sha256(b"for-the-tests").digest()), CFB(data[:16]))
    return base64.b64decode(cipher.decryptor().update(data[16:])).decode()


class Gitea:
    def __init__(self, folder):
        self.folder, self.port, self.ssh_port = folder, free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        now = datetime.now(UTC)
        authority = pki.new_authority(now)
        leaf = pki.new_leaf(authority, ["127.0.0.1"], now, timedelta(days=1))
        self.authority = pki.to_pem(authority.chain).decode()
        host_key, host_public = ssh_key_pair()
        self.known_hosts = f"[127.0.0.1]:{self.ssh_port} {host_public}\n"
        files = {
            "ca.crt": self.authority,
            "tls.crt": pki.to_pem(leaf.chain).decode(),
            "tls.key": leaf.key_pem.decode(),
        }
        files |= {
            "host-key": host_key,
            "app.ini": _CONFIG.format(folder=folder, port=self.port, ssh_port=self.ssh_port),
        }
        for name, text in files.items():
            (folder / name).write_text(text)

        programs = conda_programs("gitea-1.25", ["gitea 1.25.*"])
        command = [programs / "gitea", "--config", folder / "app.ini"]
        env = clean_environment(HOME=str(folder), PATH=f"{programs}{os.pathsep}{os.environ['PATH']}")
        self._process = Process("gitea", [*command, "web"], folder, env)
        self._process.wait_until(lambda: answers(f"{self.url}/api/healthz"))
        password = secrets.token_hex()
        account = ["--username", USER, "--password", password, "--email", "platform@example.com", "--admin"]
        subprocess.run(
            [*command, "admin", "user", "create", *account, "--must-change-password=false"],
            env=env,
            check=True,
            capture_output=True,
        )
        self._authorization = "Basic " + base64.b64encode(f"{USER}:{password}".encode()).decode()
        self.token = self.call("POST", f"/users/{USER}/tokens", {"name": "tests", "scopes": ["all"]})["sha1"]

    def close(self):
        self._process.stop(grace=0)

    def call(self, method, path, body=None):
        headers = {"Authorization": self._authorization, "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}", body and json.dumps(body).encode(), headers, method=method
        )
        with urllib.request.urlopen(
            request, context=ssl.create_default_context(cadata=self.authority)
        ) as response:
            return json.loads(response.read() or "null")

    def create_repo(self):
        """A private repository's `owner/name`."""
        return self.call("POST", "/user/repos", {"name": f"repo-{secrets.token_hex(4)}", "private": True})[
            "full_name"
        ]

    def secrets(self, name):
        """A repository's CI secrets. The API never gives them back, so this reads the database."""
        repo_id = self.call("GET", f"/repos/{name}")["id"]
        with contextlib.closing(
            sqlite3.connect(f"file:{self.folder}/gitea.db?mode=ro", uri=True)
        ) as database:
            rows = database.execute("SELECT name, data FROM secret WHERE repo_id = ?", [repo_id]).fetchall()
        return {secret: _decrypted(bytes.fromhex(data)) for secret, data in rows}

    def push(self, repo, name, refspec="main"):
        url = f"https://{USER}:{self.token}@127.0.0.1:{self.port}/{name}.git"
        repo.git("push", "--force", url, refspec, GIT_SSL_CAINFO=str(self.folder / "ca.crt"))
        # Gitea takes note of a first push in the background, and until then refuses pull requests and releases.
        eventually(lambda: not self.call("GET", f"/repos/{name}")["empty"])
