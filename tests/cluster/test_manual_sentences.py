"""The commands that stand inside the manual's sentences, and each command's example, on the demo repo."""

import contextlib
import re
import shlex
import shutil

import pytest
import typer

from tests.cli.test_docs import DEMO
from tests.cli.test_help import leaves
from tests.cluster.test_clouds import Borrower
from tests.support import forked
from tests.support.builds import Agent
from tests.support.manual import SPANS, sample
from tests.support.planes import add_kinds
from tests.support.receivers import Webhooks
from tests.support.repos import ROOT, jenkins, jenkins_url, shared_cloud, template, write_files
from webhook.main import app as webhook

COMMANDS = dict(leaves())
ENVIRONMENT = "environments/storefront.yaml"

# Code that starts with a word in lower case and a space is a command, unless it starts as these do.
# They are Groovy, labels, messages and a key.
NO_COMMAND = re.compile(r"(a|agent|failed|golang|no|node|not|payments-\w+|reload|ssh-ed25519) ")

# These name a command, and lack what it would act on.
NAMES = {
    *("helm template", "helm uninstall", "helm upgrade", "kustomize build", "ssh -L"),
    *("kubectl apply", "kubectl explain", "kubectl get -o yaml", "kubectl wait --for=condition=Ready"),
    *("kubectl delete --cascade=orphan", "kubectl delete --kustomize"),
    *("kubectl apply --kustomize", "kubectl port-forward"),
    *(f"varroa-gitops {each}" for each in ("cell values", "connect", "import", "init", "install", "pin")),
    "varroa-webhook [--listen HOST:PORT] [--cert-dir DIR] [--cert-life DURATION]",
}
RUN_ELSEWHERE = {
    "make demo": "install/test_installed.py",
    "make test": "install/test_installed.py",
    "pip install .": "install/test_installed.py",
    "pip install '.[demo]'": "install/test_installed.py",
    "openssl pkcs8 -topk8 -nocrypt -in key.pem": "core/test_jobs.py",
    "sh gate.sh deploy/prod payments/staging-db -- ./deploy.sh": "cluster/test_manual.py",
    "ssh-keyscan HOST": "cluster/test_git.py",
    "varroa-gitops controller --trust-proxy-headers": "cluster/test_dashboard.py",
    "varroa-gitops install --webhook-port 10250": "cluster/test_installing_again.py",
    "varroa-gitops demo --once": "cli/test_demo.py",
    "varroa-gitops controller --once": "cluster/test_commands.py",
    "varroa-gitops status --wait --loaded": "cluster/test_cell_end_to_end.py",
    "varroa-gitops status payments --wait --loaded": "cluster/test_cell_end_to_end.py",
}
# They are for work on this project, and run its tests, linters, generators or benchmarks.
NOT_RUN = re.compile(r"make (bench|format|generate|lint|soak|test-install)\b|python -m tests\.")

# No command may reach another machine, or wait for a pod: this cluster has no kubelet.
IN_PLACE_OF = {
    r"\b(TEAM|NAME)\b": "payments",
    r"\bLABEL\b": "payments-golang",
    r"\[?\bREF\b\]?|40\.934670f4a9b8": "{commit}",
    r"\bDIR\b": "new",
    r"\bLEASE\b": "stuck --yes",
    r"<name>": "preview",
    r"(?<= connect )(https://\S+|URL)": "{repo}",
    r"\.\./platform": "{repo}",
    r"install --image \S+": "install --image none --webhook-url https://127.0.0.1:{webhook_port}",
    # The webhook's configuration is to keep its URL.
    r"apply --kustomize": "apply --dry-run=client --kustomize",
}

# By how a command starts, its exit code and a part of what it prints. Any other has to succeed.
OUTCOMES = {
    "varroa-gitops check --strict": (1, "0 errors, 4 warnings"),
    "varroa-gitops cell verify": (1, "nothing accepts connections there"),
    "varroa-gitops doctor": (1, "lts-1"),
    "varroa-gitops explain access": (0, "allowed"),
    "varroa-gitops explain agent": (0, "no fault found"),
    "varroa-gitops explain cloud": (0, "general-maven"),
    "varroa-gitops explain export": (0, "allowed"),
    "varroa-gitops explain limits": (0, "staging"),
    "varroa-gitops explain template": (0, "go vet"),
    "varroa-gitops gate": (0, "deployed"),
    "kubectl get namespaces": (0, "storefront"),
}

# Each needs the one before it, and they follow all others, since they take parts of the platform away.
IN_ORDER = (
    *(
        "env start",
        "env stop",
        "gate",
        "cloud online",
        "cloud offline",
        "cloud force-release",
        "cloud delete",
    ),
    *("pin", "unpin", "pause", "resume", "delete validatingadmissionpolicybinding", "install", "delete team"),
)


def starts(span, start):
    return f"{span} ".startswith(f"{start} ")


def place_of(span):
    return next((n for n, each in enumerate(IN_ORDER) if starts(span.partition(" ")[2], each)), -1)


def is_ours(span):
    """The manual often leaves out the program's name."""
    return any(starts(path, span.split()[0]) for path in COMMANDS)


def is_complete(span):
    """It has all that the command needs, and no placeholder."""
    if re.search(r"\b[A-Z]{3,}\b", span):
        return False
    for path, command in COMMANDS.items():
        with contextlib.suppress(typer.TyperException):
            if starts(span, path):
                return bool(command.make_context(path, shlex.split(span.removeprefix(path))))
    return False


WRITTEN = [span for span in SPANS if re.match(r"[a-z][a-z\d-]* ", span) and not NO_COMMAND.match(span)]
WHOLE = sorted(
    {span for span in WRITTEN if not is_ours(span)}
    | {f"varroa-gitops {span}" for span in WRITTEN if is_complete(span)}
)
TO_RUN = sorted(
    (span for span in WHOLE if span not in {*NAMES, *RUN_ELSEWHERE} and not NOT_RUN.match(span)), key=place_of
)


def test_the_lists_name_what_the_manual_has():
    assert {*NAMES, *RUN_ELSEWHERE} - set(WHOLE) == set()
    assert [start for start in OUTCOMES if not any(starts(span, start) for span in TO_RUN)] == []
    for span, file in RUN_ELSEWHERE.items():
        words = [word for word in span.split() if word.startswith("-")] or span.split()[:1]
        assert [word for word in words if word not in (ROOT / "tests" / file).read_text()] == [], span


def test_a_command_that_is_only_named_exists_and_so_do_its_options():
    commands = COMMANDS | {"varroa-webhook": typer.main.get_command(webhook)}
    named = [span.removeprefix("varroa-gitops ") for span in WRITTEN if span != "varroa-gitops --help"]
    named = [span for span in named if is_ours(span) or starts(span, "varroa-webhook")]
    assert len(named) > 100
    unknown = []
    for span in named:
        meant = [
            commands[path] for path in commands if starts(span, path) or starts(path, span.split(" -")[0])
        ]
        options = {name for command in meant for each in command.params for name in each.opts}
        if not meant or not set(re.findall(r"(?<=[ \[])--?\w[\w-]*", span)) <= options:
            unknown.append(span)
    assert unknown == []


@pytest.fixture(scope="module")
def chat():
    with Webhooks() as chat:
        yield chat


@pytest.fixture(scope="module")
def demo(running_platform, chat, tmp_path_factory):
    platform = running_platform
    platform.begin(tmp_path_factory.mktemp("sentences") / "config-repo")
    files = {
        path: re.sub(rb"(?<=jenkinsUrl: )\S+", jenkins_url(path[6:-5]).encode(), data)
        for path, data in DEMO.items()
    }
    # Another test of this control plane makes the demo's Environment, and would have to wait for its namespace to go.
    files[ENVIRONMENT] = files[ENVIRONMENT].replace(b"name: staging", b"name: preview")
    platform.put_secret("varroa-system/platform-chat", {"address": chat.address("ops")})
    platform.push(files, {"route.yaml": sample("notifications.md", "apiVersion").text})
    platform.repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    add_kinds(platform.plane, "monitoring.coreos.com/v1", "PodMonitor", "PrometheusRule")
    yield platform
    platform.api.delete("secrets", "varroa-system/platform-chat")


def prepare(span, platform):
    """What the command takes for granted. The result is the variables that it needs."""
    folder = platform.repo.folder
    if starts(span, "varroa-gitops import"):
        write_files(folder, {"jenkins.yaml": jenkins([template("go")])})
    elif "--jenkinsfiles" in span:
        write_files(folder, {"Jenkinsfile": "node('payments-golang') {}"})
    elif "--kustomize" in span:
        write_files(folder, {"kustomization.yaml": sample("install.md", "apiVersion: kustomize").text})
        shutil.copytree(ROOT / "manifests", folder / "manifests")
    elif starts(span, "varroa-gitops gate"):
        write_files(folder, {"Makefile": "deploy:\n\t@echo deployed"})
        return Agent(platform, "payments").env
    elif starts(span, "varroa-gitops cloud force-release"):
        platform.cli("cloud", "online", "general")
        Borrower(platform, "lts-1").lease("general", "stuck", namespace="agents-general")
    elif starts(span, "varroa-gitops cloud delete"):
        # It refuses a cloud that is online, or that git owns.
        platform.apply(shared_cloud("burst", online=False))
    elif starts(span, "varroa-gitops promote"):
        platform.connect(trigger="manual")
    return {}


@pytest.mark.parametrize("span", TO_RUN)
def test_a_command_in_a_sentence_works(span, demo):
    facts = {
        "repo": demo.repo.folder,
        "commit": demo.repo.git("rev-parse", "HEAD"),
        "webhook_port": demo.product.webhook_port,
    }
    command = span
    for pattern, replacement in IN_PLACE_OF.items():
        command = re.sub(pattern, replacement.format(**facts), command)
    program, *arguments = shlex.split(command)
    env = prepare(span, demo)
    with contextlib.chdir(demo.repo.folder):
        if program == "kubectl":
            result = demo.plane.kubectl(*arguments)
        else:
            assert program == "varroa-gitops", "no test runs this command"
            result = forked.run(*arguments, kubeconfig=demo.plane.kubeconfig, **env)
    demo.repo.git("clean", "-fd")
    code, shown = next((each for start, each in OUTCOMES.items() if starts(span, start)), (0, ""))
    assert (result.returncode, shown in result.stdout) == (code, True), result.stdout + result.stderr
