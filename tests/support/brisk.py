"""The controller with shorter pauses between its questions to cells, and between its writes of their answers.

A story that loses a cell takes dozens of such rounds. All other tests, and the benchmarks, keep the real pace.
"""

import runpy
from contextlib import contextmanager
from unittest.mock import patch

from tests.support.outages import crash

_SECONDS = {
    "gitops.features.cells.read_back._USUAL_SECONDS": 1,
    "gitops.features.builds.cell_queues._POLL_SECONDS": 0.5,
    "gitops.features.history.reconciler._USUAL_SECONDS": 0.5,
    "gitops.features.history.tenants._TENANT_SECONDS": 0.5,
    "gitops.features.history.tenants._OVERALL_SECONDS": 0.05,
}


@contextmanager
def brisk_controller(platform):
    """Also for each controller that is started meanwhile."""
    spawn = platform.product._spawn

    def spawn_briskly(name, arguments, env):
        return spawn(name, [__name__, *arguments[1:]] if name == "controller" else arguments, env)

    crash(platform)
    try:
        with patch.object(platform.product, "_spawn", spawn_briskly):
            platform.start_controller()
            yield
    finally:
        crash(platform)


if __name__ == "__main__":
    for target, seconds in _SECONDS.items():
        patch(target, seconds).start()
    runpy.run_module("gitops", run_name="__main__")
