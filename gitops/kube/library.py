"""The three things that we use of the `kubernetes` package, without the rest of it.

Its `__init__.py` files import its synchronous client and every way of signing in, and with those requests, urllib3,
oauthlib and PyYAML. That costs each process 10 MiB and a few tenths of a second, so those files are run only
if other code in the process asks for a name that they define.
"""

from importlib import import_module

from gitops.postponed import postpone

for _package in ("kubernetes", "kubernetes.aio", "kubernetes.aio.config", "kubernetes.aio.utils"):
    postpone(_package)

from kubernetes.aio.client import Configuration  # noqa: E402
from kubernetes.aio.client.rest import RESTClientObject  # noqa: E402

# `from ... import` would first ask its package for the name, and so load that whole.
incluster_config = import_module("kubernetes.aio.config.incluster_config")

__all__ = ["Configuration", "RESTClientObject", "incluster_config"]
