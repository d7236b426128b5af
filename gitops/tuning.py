"""What both programs set at their start."""

import atexit
import gc
import os

from gitops.postponed import postpone

USERS_ENVIRONMENT: dict[str, str] = {}
"""As the process was given it, for a command of the user's that it runs."""


def tune_process() -> None:
    # What we allocate is mostly kept, and seldom cyclic. By default a quarter of the time goes on looking.
    gc.set_threshold(200_000, 20, 20)
    # Nor is it worth taking apart at the end.
    atexit.register(gc.freeze)
    USERS_ENVIRONMENT.update(os.environ)
    # pydantic would search every installed package for plugins, and show them all that it validates.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    # Even so it would load the means to search, and with them the packages for e-mail and zip files.
    postpone("pydantic.plugin._loader", get_plugins=tuple)
