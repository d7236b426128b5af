from typing import Annotated

from pydantic import Field

from gitops.model.base import Model
from gitops.model.constraints import CREDENTIAL_ID, DNS_LABEL, AtMost, Pattern, Range, Required

_HOST = Pattern(r"[A-Za-z0-9:][A-Za-z0-9.:-]{0,252}", "a host name or an IP address")
_LABEL = Pattern(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", "at most 63 letters, digits, dots, - and _")
# The SSH launcher puts it into a shell command.
_FOLDER = Pattern(
    r"(?:/|[A-Za-z]:[/\\])[A-Za-z0-9_ ./\\-]{0,255}",
    "an absolute path of letters, digits, spaces, dots, - and _",
)


class SshConnection(Model):
    host: Annotated[str, Required(), _HOST] = ""
    """Where Jenkins connects to."""
    port: Annotated[int, Range(1, 65535)] = 22
    """The SSH port."""
    host_key: Annotated[str, Required()] = ""
    """The machine's public key, as in `ssh-ed25519 AAAA...`. Jenkins accepts no other."""
    credentials_id: Annotated[str, Required(), CREDENTIAL_ID] = ""
    """One of the tenant's own credentials: an sshPrivateKey or a usernamePassword."""


class Runner(Model):
    name: Annotated[str, Required(), DNS_LABEL] = ""
    """The node is named `<team>-<name>`."""
    labels: Annotated[list[str], AtMost(32), _LABEL] = Field(default=[])
    """Each becomes the agent label `<team>-<label>`."""
    executors: Annotated[int, Range(1, 64)] = 1
    """How many builds it runs at once."""
    work_dir: Annotated[str, _FOLDER] = "/home/jenkins/agent"
    """The agent's folder on the machine."""
    ssh: SshConnection | None = None
    """Jenkins connects to the machine. Set this or `webSocket`."""
    web_socket: bool = False
    """The machine connects to Jenkins. Set this or `ssh`."""
