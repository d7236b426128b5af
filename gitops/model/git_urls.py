"""Reading the address of a git repository."""

import re
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

_SCP_FORM = re.compile(r"(?:\w[\w.-]*@)?([A-Za-z0-9][A-Za-z0-9.-]+):(?![:-]|//)\S+")
_AUTHORITY = re.compile(r"(?:[^@\\-][^@\\]*@)?(?:[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?")

# The longest name that Bitbucket gives an account. Its tokens, and Azure's, are longer.
_ACCOUNT = re.compile(r"[\w.-]{1,30}")

# Other names of the hosted forges, such as those that take ssh on port 443.
_OTHER_NAME = re.compile(
    r"(?:ssh|www|api)\.(github\.com|[^.]+\.ghe\.com)|(?:altssh|www)\.(gitlab\.com|bitbucket\.org)"
)
_GITHUB_CLOUD = re.compile(r"github\.com|[\w-]+\.ghe\.com")
_USUAL_PORTS = {"https": "443", "http": "80"}


class GitUrl(NamedTuple):
    scheme: str
    host: str = ""
    has_secret: bool = False
    path: str = ""
    port: str = ""

    @property
    def repository(self) -> str:
        return self.path.strip("/").removesuffix(".git")

    @property
    def web_host(self) -> str:
        host = self.host.removesuffix(".")
        return (other[1] or other[2]) if (other := _OTHER_NAME.fullmatch(host)) else host

    @property
    def web_origin(self) -> str:
        """Where the forge's pages are. The port of ssh says nothing of that of the web."""
        host = f"[{self.host}]" if ":" in self.host else self.web_host
        if self.scheme not in _USUAL_PORTS:
            return f"https://{host}"
        return f"{self.scheme}://{host}" + f":{self.port}" * (
            self.port not in ("", _USUAL_PORTS[self.scheme])
        )


def github_api(server: str) -> str:
    """GitHub's cloud has its API on a host of its own, and an Enterprise Server under a path."""
    scheme, _, host = server.partition("://")
    return f"{scheme}://api.{host}" if _GITHUB_CLOUD.fullmatch(host) else f"{server}/api/v3"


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
    has_secret = url.password is not None or (url.scheme != "ssh" and _may_be_token(url))
    port = url.netloc.rpartition(":")[2]
    return GitUrl(url.scheme, url.hostname or "", has_secret, url.path, port if port.isdecimal() else "")


def _may_be_token(url: SplitResult) -> bool:
    """Forges accept a token in place of the user name. But some Clone buttons put a plain name there."""
    if url.username is None:
        return False
    first = url.path.lstrip("/").partition("/")[0]
    names_the_user = url.hostname == "bitbucket.org" or "/scm/" in url.path or "/_git/" in url.path
    return not (url.username == first or (names_the_user and _ACCOUNT.fullmatch(url.username)))
