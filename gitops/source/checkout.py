"""Questions about the user's own git checkout."""

from pathlib import Path

from git import Git, GitError

from gitops.model.git_urls import parse_git_url


def origin_host(folder: Path) -> str:
    """The host that the checkout was cloned from, or nothing."""
    try:
        url = parse_git_url(Git(folder).config("--get", "remote.origin.url"))
    except GitError:
        return ""
    return url.host if url else ""
