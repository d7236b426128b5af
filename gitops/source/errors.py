from gitops.model import limits


class SourceError(Exception):
    """The files cannot be had. The message is fit to show: it holds no credential."""


def check_totals(files: int, size: int) -> None:
    if files > limits.REPO_FILES:
        raise SourceError(
            f"the repository has more than the limit of {limits.REPO_FILES:,} YAML and JSON files"
        )
    if size > limits.REPO_BYTES:
        raise SourceError(
            f"the repository has more than the limit of {limits.REPO_BYTES // limits.MIB} MiB of YAML"
        )
