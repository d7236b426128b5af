"""Reading the config repo that the user points an offline command at, and adding files to it."""

from datetime import UTC, datetime
from pathlib import Path

from gitops.bundles.compose import Remote, remotes_of
from gitops.bundles.files import FileTree
from gitops.cli.cores import on_all_cores
from gitops.cli.exits import give_up
from gitops.cli.progress import progress
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import some
from gitops.model.snapshot import Snapshot
from gitops.repo.overlays import with_overlay
from gitops.repo.repository import Repository, read_repository
from gitops.source.errors import SourceError
from gitops.source.folder import read_folder, top_of_checkout
from gitops.sync.facts import RepoFacts
from gitops.sync.preview import Preview, preview


@on_all_cores()
def preview_folder(folder: Path, home: str, *, fetch: bool, overlay: str | None = None) -> Preview:
    repository = chosen(read_repository(snapshot_of(folder)), overlay)
    present = present_of(folder, home, fetch=fetch)
    return preview(repository, fetch_remotes([repository], present) if fetch else {}, present)


def chosen(base: Repository, overlay: str | None) -> Repository:
    """With the overlay that the user names. One that may be in an unreadable file is a fault of the repo's."""
    repository = with_overlay(base, overlay)
    if [(fault.code, fault.file) for fault in repository.unreadable] == [(Code.OVERLAY_MISSING, None)]:
        give_up(repository.unreadable[0].message, repository.unreadable[0].hint)
    return repository


def snapshot_of(folder: Path) -> Snapshot:
    try:
        return read_folder(folder)
    except SourceError as error:
        give_up(str(error))


def present_of(folder: Path, home: str, *, fetch: bool) -> ClusterSnapshot:
    today = datetime.now(UTC).date()
    if not fetch:
        return ClusterSnapshot(home, today=today)
    # Only --fetch needs git, and `check` would otherwise wait for GitPython to load.
    from gitops.source.checkout import Checkout  # noqa: PLC0415

    origin = Checkout(folder).origin()
    return ClusterSnapshot(home, config_host=origin.host if origin else "", today=today)


def path_in_checkout(folder: Path) -> str:
    return folder.resolve().relative_to(top_of_checkout(folder) or folder.resolve()).as_posix()


def fetch_remotes(repositories: list[Repository], present: ClusterSnapshot) -> dict[Remote, FileTree | str]:
    from gitops.scratch import scratch_folder  # noqa: PLC0415
    from gitops.source.git_cache import GitCache  # noqa: PLC0415

    wanted = {
        remote
        for repository in repositories
        for facts in [RepoFacts(repository, present)]
        for bundle, manifest in repository.of_kind(ComposedBundle)
        if not facts.faults(manifest)
        for remote in remotes_of(bundle)
    }
    fetched: dict[Remote, FileTree | str] = {}
    for remote in wanted:
        with scratch_folder("fetch") as scratch, progress(f"fetching {remote.url}"):
            try:
                snapshot = GitCache(Path(scratch, "clone"), remote.url, as_user=True).fetch(remote.ref)
                fetched[remote] = FileTree(snapshot, f"{remote.url}//")
            except SourceError as error:
                fetched[remote] = str(error)
    return fetched


def write_new(folder: Path, files: dict[str, bytes]) -> None:
    if taken := [name for name in files if (folder / name).exists()]:
        give_up(f"{folder} already has {some(taken)}, and nothing is overwritten")
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            print(f"wrote {folder / name}")
    except OSError as error:
        give_up(f"cannot write {error.filename}: {error.strerror}")
