"""Reading the address of a git repository."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_SCP_FORM = re.compile(r"(?:\w[\w.-]*@)?([A-Za-z0-9][A-Za-z0-9.-]+):(?![:-]|//)\S+")
_AUTHORITY = re.compile(r"(?:[^@\\-][^@\\]*@)?(?:[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?")


@dataclass(frozen=True)
class GitUrl:
    scheme: str
    host: str = ""
    has_secret: bool = False
    path: str = ""
    port: str = ""

    @property
    def repository(self) -> str:
        return self.path.strip("/").removesuffix(".git")


def parse_git_url(text: str) -> GitUrl | None:
    """None for anything that git might read in another way than we do, such as `ext::` or an option."""
    if not text.isprintable():
        return None
    if text.startswith(("/", "file:///")):
        return GitUrl("file")
    if match := _SCP_FORM.fullmatch(text):
        return GitUrl("ssh", match[1].lower(), path=text[match.end(1) + 1 :])
    try:
        url = urlsplit(text)
    except ValueError:
        return None
    if " " in text or url.query or url.fragment or not _AUTHORITY.fullmatch(url.netloc):
        return None
    # Forges accept a token in place of the user name, so over HTTP any user part counts as a secret.
    has_secret = url.password is not None or (url.username is not None and url.scheme != "ssh")
    port = url.netloc.rpartition(":")[2]
    return GitUrl(url.scheme, url.hostname or "", has_secret, url.path, port if port.isdecimal() else "")
