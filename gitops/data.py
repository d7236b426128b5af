"""Where the manifests and the sample repos are: inside the wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

MANIFESTS = _ROOT / "manifests"
STARTER_REPO = _ROOT / "repo-fixtures" / "starter"
DEMO_REPO = _ROOT / "repo-fixtures" / "platform"
