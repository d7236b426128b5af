from gitops.localcluster.binaries import control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane
from tests.support.repos import dump

# Queueing requests fairly, and counting objects for it, takes a tenth of an API server's time. No test loads one
# so much that it matters. The demo, the soak and the benchmarks keep it.
_LEAN = ("--enable-priority-and-fairness=false", "--etcd-count-metric-poll-period=0")


def control_plane(folder, *flags, users=()):
    return ControlPlane(control_plane_binaries(), folder, [*_LEAN, *flags], users)


def add_kinds(plane, api_version, *kinds):
    """Another product's kinds, with no schema."""
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crds = [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.lower()}s.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }
        for kind in kinds
    ]
    for command in (["apply"], ["wait", "--for=condition=Established"]):
        result = plane.kubectl(*command, "--filename=-", stdin=dump(*crds))
        assert result.returncode == 0, result.stderr
