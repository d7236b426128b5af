"""A line of OpenSSH's known_hosts file."""

import re
from typing import NamedTuple

_HASHED = r"\|1\|[A-Za-z0-9+/]{27}=\|[A-Za-z0-9+/]{27}="
_HOST = r"!?(?:[\w.*?:-]+|\[[\w.*?:-]+\]:[0-9*?]{1,5})"
_LINE = rf"(?:(@cert-authority|@revoked)\s+)?({_HASHED}|{_HOST}(?:,{_HOST})*)\s+(\S+)\s+(\S+)(?:\s.*)?"


class KnownHost(NamedTuple):
    marker: str
    hosts: str
    key: str
    """Its type and its base64."""

    @property
    def line(self) -> str:
        """Without the comment that may have followed the key."""
        return " ".join(filter(None, self))


def parse_known_host(line: str) -> KnownHost | None:
    if not (match := re.fullmatch(_LINE, line.strip(), re.ASCII)):
        return None
    marker, hosts, kind, encoded = match.groups("")
    return KnownHost(marker, hosts, f"{kind} {encoded}")
