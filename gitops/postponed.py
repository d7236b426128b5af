"""Keeping a library from loading a module that we have no use for."""

import sys
from importlib.util import find_spec, module_from_spec
from typing import Any


def postpone(name: str, **known: object) -> None:
    """Importing the module runs none of it, until somebody asks it for a name that is not `known`."""
    if name in sys.modules or not (spec := find_spec(name)) or not (loader := spec.loader):
        return
    module = sys.modules[name] = module_from_spec(spec)

    def load_after_all(attribute: str) -> Any:
        # Each `from ... import` asks for this, and a package has it already.
        if attribute == "__path__":
            raise AttributeError(attribute)
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, attribute)

    vars(module).update(known, __getattr__=load_after_all)
