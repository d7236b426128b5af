"""Reading the config repo that the user points an offline command at."""

import tempfile
from pathlib import Path

from gitops.cli.exits import give_up
from gitops.core.bundle_files import Shelf
from gitops.core.bundles import Remote, remotes_of
from gitops.core.preview import Preview, preview
from gitops.core.repo_facts import Present, RepoFacts
from gitops.core.repository import Repository, read_repository
from gitops.model.composed_bundle import ComposedBundle
from gitops.source.errors import SourceError
from gitops.source.folder import read_folder


def preview_folder(folder: Path, home: str, *, fetch: bool) -> Preview:
    try:
        repository = read_repository(read_folder(folder))
    except SourceError as error:
        give_up(str(error))
    if not fetch:
        return preview(repository, {}, Present(home))
    from gitops.source.checkout import origin_host

    present = Present(home, config_host=origin_host(folder))
    return preview(repository, _fetch_remotes(repository, present), present)


def path_in_checkout(folder: Path) -> str:
    folder = folder.resolve()
    top = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    return folder.relative_to(top).as_posix()


def _fetch_remotes(repository: Repository, present: Present) -> dict[Remote, Shelf | str]:
    from gitops.source.git_cache import GitCache

    facts = RepoFacts(repository, present)
    fetched: dict[Remote, Shelf | str] = {}
    for bundle, manifest in repository.of_kind(ComposedBundle):
        for remote in () if facts.faults(manifest) else set(remotes_of(bundle)) - fetched.keys():
            with tempfile.TemporaryDirectory(prefix="varroa-fetch-") as scratch:
                try:
                    snapshot = GitCache(Path(scratch, "clone"), remote.url, as_user=True).fetch(remote.ref)
                    fetched[remote] = Shelf(snapshot, f"{remote.url}//")
                except SourceError as error:
                    fetched[remote] = str(error)
    return fetched
