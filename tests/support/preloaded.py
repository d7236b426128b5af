"""What the process of forked.py imports, once."""

import gc
from pkgutil import resolve_name

from gitops import features
from gitops.cli.commands import COMMANDS
from gitops.rules.kinds import KINDS

for _name in (
    *COMMANDS.values(),
    *features.reconcilers(),
    "gitops.cli.controller_app",
    "gitops.cli.main",
    "tests.support.forked",
    "webhook.main",
):
    resolve_name(_name)
for _kind in KINDS.values():
    _kind.model_rebuild()
gc.freeze()
