from gitops.localcluster.binaries import control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane

# Queueing requests fairly, and counting objects for it, takes a tenth of an API server's time. No test loads one
# so much that it matters. The demo, the soak and the benchmarks keep it.
_LEAN = ("--enable-priority-and-fairness=false", "--etcd-count-metric-poll-period=0")


def control_plane(folder, *flags, users=()):
    return ControlPlane(control_plane_binaries(), folder, [*_LEAN, *flags], users)
