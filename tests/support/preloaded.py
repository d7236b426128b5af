"""What the process of forked.py imports, once."""

import gc
from pkgutil import resolve_name

from pydantic import BaseModel

from gitops import features
from gitops.cli.commands import COMMANDS
from gitops.tls import system_context

for _name in (
    *COMMANDS.values(),
    *features.reconcilers(),
    "gitops.cli.controller_app",
    "gitops.cli.main",
    "gitops.dashboard.sso.flow",
    "pydantic.dataclasses",
    "pydantic.type_adapter",
    "tests.support.forked",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.auto",
    "webhook.main",
):
    resolve_name(_name)
_models = [BaseModel]
for _model in _models:
    _models += _model.__subclasses__()
    if _model.__module__.startswith("gitops."):
        _model.model_rebuild()
system_context()
gc.freeze()
