"""Getting the control plane's programs: from the user's own folder, or once from conda-forge."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

OVERRIDE = "VARROA_CONTROL_PLANE_BIN"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")

_KUBERNETES = "1.34"
_PACKAGES = (f"kubernetes-server {_KUBERNETES}.*", f"kubernetes-client {_KUBERNETES}.*", "etcd 3.4.*")


class Unavailable(Exception):
    pass


def control_plane_binaries() -> Path:
    own = os.environ.get(OVERRIDE)
    folder = Path(own).absolute() if own else conda_programs(f"control-plane-{_KUBERNETES}", _PACKAGES)
    if missing := [name for name in PROGRAMS if not os.access(folder / name, os.X_OK)]:
        raise Unavailable(f"{folder} has no {', '.join(missing)}")
    return folder


def conda_programs(name: str, packages: Sequence[str]) -> Path:
    """The folder with these packages' programs, in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "varroa-gitops")
    prefix, done = cache / name, cache / name / ".complete"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                print(
                    f"Fetching {', '.join(packages)} from conda-forge into {prefix}, once.", file=sys.stderr
                )
                asyncio.run(_install(packages, prefix, cache / "packages"))
                done.touch()
    except ImportError:
        raise Unavailable("py-rattler is not installed; install varroa-gitops[demo]") from None
    except Exception as error:
        # py-rattler's errors share no base class.
        raise Unavailable(f"conda-forge did not supply them: {str(error).splitlines()[0]}") from None
    return prefix / "bin"


async def _install(packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    # It is in the extra `demo`, which may not be installed.
    from rattler import Gateway, VirtualPackage, install, solve  # noqa: PLC0415

    gateway = Gateway(cache_dir=downloads / "index", show_progress=sys.stderr.isatty())
    records = await solve(["conda-forge"], packages, gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, cache_dir=downloads, show_progress=True)
