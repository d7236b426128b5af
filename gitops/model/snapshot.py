"""The files of a repository at one moment, held in memory."""

from collections.abc import Mapping
from typing import NamedTuple

from gitops.model import limits


class Refused(NamedTuple):
    """A path that exists and was not read. It stays in the snapshot so that it cannot pass for absent."""

    reason: str


IGNORE_FILE = ".varroaignore"
"""At the top of a config repo, the paths in which no manifest is looked for. It is the one dot-file that is read."""

SYMLINK = Refused("is a symbolic link, and links are not followed")
SUBMODULE = Refused("is a submodule, and submodules are not read")
TOO_LARGE = Refused(f"is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB for a file")


class Commit(NamedTuple):
    id: str
    number: int
    """How many commits can be reached from it, itself included."""
    author: str
    time: str
    subject: str
    ancestors: Mapping[str, str]
    """The commits just before it, newest first, each with its author."""
    parent: str = ""
    """The first, which for a merge is the branch's last commit."""

    @property
    def version(self) -> str:
        return f"{self.number}.{self.id[:12]}"


class Snapshot(NamedTuple):
    files: Mapping[str, bytes | Refused]
    commit: Commit | None = None

    @property
    def revision(self) -> str | None:
        return self.commit.id if self.commit else None

    def refused_parent(self, path: str) -> str | None:
        """The link or submodule that stands where one of the path's folders should be."""
        while path := path.rpartition("/")[0]:
            if path in self.files:
                return path
        return None


def is_data_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml", ".json"))


def may_hold_data(name: str) -> bool:
    """Whether a link of this name could stand for a data file or a folder of them."""
    return is_data_file(name) or "." not in name


def may_link_a_folder(path: str) -> bool:
    """Whether only its target tells if a link matters. One whose name git cannot be asked for is taken to."""
    return "." not in path.rpartition("/")[2] and path.isprintable()
