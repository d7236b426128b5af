"""`doctor`, and how `install` ends."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

from gitops.localcluster.processes import Process, clean_environment
from tests.support.api import Api, key_of
from tests.support.forges import TOKEN, GitHubDouble
from tests.support.forked import run
from tests.support.planes import control_plane
from tests.support.platform import DEVELOPER_TOKEN
from tests.support.repos import CELL, team, tenant
from tests.support.waiting import eventually

HOME = "varroa-system"


def examine(kubeconfig):
    """The exit code, and each check by its title."""
    result = run("doctor", "--format", "json", kubeconfig=kubeconfig)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert report["healthy"] == (result.returncode == 0)
    assert [c for c in report["checks"] if c["result"] not in ("ok", "unused") and not c["fix"]] == []
    return result.returncode, {" ".join(filter(None, [c["name"], c["subject"]])): c for c in report["checks"]}


def having(result, checks):
    return {title for title, check in checks.items() if check["result"] == result}


def test_doctor_finds_a_sound_installation_sound_and_then_names_each_thing_that_breaks(platform):
    admin = platform.plane.kubeconfig

    def until(code, result, titles):
        def look():
            found, checks = examine(admin)
            assert (found, having(result, checks)) == (code, titles), checks
            return checks

        return eventually(look)

    with contextlib.closing(GitHubDouble()) as forge:
        platform.put_secret(f"{HOME}/forge", {"token": TOKEN})
        platform.repo.commit({"a.yaml": team("a")})
        spec = {
            "kind": "github",
            "apiURL": forge.url,
            "repository": "acme/config",
            "secretRef": {"name": "forge"},
        }
        platform.connect(forge=spec)
        platform.sync()
        until(0, "unused", {"pods varroa-controller", "pods varroa-webhook", "cell"})
        assert platform.team_names == ["a"]

        code, checks = examine(platform.plane.write_kubeconfig("developer", DEVELOPER_TOKEN))
        assert (code, having("ok", checks)) == (2, {"kubernetes"})
        assert having("unchecked", checks) == checks.keys() - {"kubernetes"}

        platform.put_secret(f"{HOME}/forge", {"token": "revoked"})
        platform.push(CELL, tenant())
        checks = until(1, "failed", {"forge", "cell jenkins/lts-1"})
        assert ("401" in checks["forge"]["detail"], "revoked" in json.dumps(checks)) == (True, False)
        assert "jenkinsUrl" in checks["cell jenkins/lts-1"]["fix"]

        platform.connect(ref="absent")
        assert "absent" in until(1, "failed", {"git", "forge", "cell jenkins/lts-1"})["git"]["detail"]

    platform.controller.stop()
    platform.webhook.stop()
    lease = {"metadata": {"namespace": HOME, "name": "varroa-controller"}}
    schema = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/description"
    try:
        platform.api.delete("rolebindings", key_of(lease))
        patch = json.dumps([{"op": "replace", "path": schema, "value": "Of another release."}])
        platform.kubectl("patch", "crd", "cells.varroa.dev", "--type=json", "--patch", patch)
        checks = until(1, "failed", {"crds", "rights varroa-controller", "webhook", "leader"})
        # What the controller last said of them is still in their statuses.
        assert having("unchecked", checks) == {"version", "git", "forge", "sync", "cell jenkins/lts-1"}
        assert checks["crds"]["detail"] == "not those of this release: Cell"
        assert "may not get leases in varroa-system" in checks["rights varroa-controller"]["detail"]
        assert checks["webhook"]["fix"].startswith("start the webhook, and check")
        # A port that takes connections and never answers, which the API server meets as it would a firewall.
        with socket.create_server(("127.0.0.1", platform.product.webhook_port)):
            text = platform.cli("doctor", code=1).stdout
        assert "fix: let the control plane reach the port" in text
        assert "UNCHECKED  git: could not be checked" in text
        assert text.endswith("4 failed, 5 could not be checked\n")
    finally:
        platform.product.install()
        platform.start_webhook()
        platform.start_controller()


def test_install_says_whether_the_pods_came_up(tmp_path):
    """Kubernetes's own controllers make the pods. The test is their scheduler and their kubelet."""
    # With this flag a Service is called at its endpoints. There are none, so nothing is dialled.
    with (
        control_plane(tmp_path, "--enable-aggregator-routing") as plane,
        contextlib.ExitStack() as stack,
    ):
        api = Api(plane)

        def install(image, statuses=None):
            """Each new pod gets the status, as soon as it is made."""
            with ThreadPoolExecutor() as pool:
                running, seen = (
                    pool.submit(run, "install", "--image", image, kubeconfig=plane.kubeconfig),
                    set(),
                )

                def act():
                    for pod in api.list("pods", HOME) if statuses else []:
                        if pod["spec"]["containers"][0]["image"] == image and key_of(pod) not in seen:
                            seen.add(key_of(pod))
                            binding = {
                                "metadata": {"name": pod["metadata"]["name"]},
                                "target": {"name": "node"},
                            }
                            api.call("POST", "pods", key_of(pod), binding, "/binding")
                            api.patch("pods", key_of(pod), {"status": statuses}, "/status")
                    return running.done()

                eventually(act)
            assert running.result().returncode == 0, running.result().stderr
            return running.result().stdout

        def status(image, state, *, ready=False):
            container = {"name": "main", "image": image, "imageID": "", "ready": ready, "restartCount": 0}
            return {
                "phase": "Running" if ready else "Pending",
                "conditions": [{"type": "Ready", "status": str(ready)}],
                "containerStatuses": [container | {"state": state}],
            }

        code, checks = examine(plane.kubeconfig)
        assert (code, having("ok", checks), checks["crds"]["detail"][:8]) == (1, {"kubernetes"}, "missing:")
        assert "Kubernetes has not acted on the Deployment" in install("varroa:0")

        flags = ["--controllers=deployment,replicaset", "--leader-elect=false", "--secure-port=0"]
        command = [plane.binaries / "kube-controller-manager", f"--kubeconfig={plane.kubeconfig}", *flags]
        stack.callback(Process("workloads", command, tmp_path, clean_environment()).stop, grace=0)
        eventually(lambda: len(api.list("pods", HOME)) == 4)

        said = install(
            "varroa:1", status("varroa:1", {"waiting": {"reason": "ErrImagePull", "message": "unknown"}})
        )
        assert "the image varroa:1 cannot be pulled: unknown" in said
        assert ("fix: push the image" in said, "the pods are not up" in said) == (True, True)

        said = install("varroa:2", status("varroa:2", {"running": {}}, ready=True))
        assert (said.count("2 of 2 are ready"), "The pods are up." in said) == (2, True), said
        checks = examine(plane.kubeconfig)[1]
        assert {"pods varroa-controller", "pods varroa-webhook"} <= having("ok", checks)
        assert checks["webhook"]["fix"] == "start the webhook's pods", checks["webhook"]
        assert "no caBundle" in checks["certificates"]["detail"]

        # The pods of the release before are still ready, and must not count.
        api.create(
            "resourcequotas",
            {"metadata": {"name": "none", "namespace": HOME}, "spec": {"hard": {"pods": "0"}}},
        )
        eventually(lambda: api.get("resourcequotas", f"{HOME}/none")["status"].get("used"))
        said = install("varroa:3")
        assert ("0 of 2 are ready; a pod was refused" in said, "exceeded quota" in said) == (True, True), said
