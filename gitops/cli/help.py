"""How `--help` presents the commands: in groups by job, each with an example."""

from typing import Any

from gitops.flags import without_flag_types

# In the order of `--help`. A command that is not listed comes last, under "Commands".
# Where they can, the examples name what the demo repo has, so that they can be tried on it.
GROUPS = {
    "Write a config repo": {
        "init": "my-config",
        "add team": "billing --group billing-developers",
        "import": "jenkins.yaml --team legacy",
        "schema": "Team",
    },
    "Check a change, with no cluster": {
        "check": "--strict",
        "plan": "--base origin/main",
        "render": "--team payments --jcasc",
        "images": "--team payments",
    },
    "Set up a cluster": {
        "install": "--image registry.example.com/varroa-gitops:0.1.0",
        "connect": "https://git.example.com/platform/my-config.git",
        "cell values": "lts-1 --repo .",
        "cell verify": "lts-1",
        "notify test": "platform",
        "controller": "--once",
        "demo": "--once",
    },
    "Find out what is going on": {
        "status": "payments --wait",
        "diff": "payments",
        "history": "payments",
        "doctor": "--format json",
        "explain agent": "payments payments-golang",
        "explain team": "payments",
        "explain limits": "payments deploy/staging",
        "explain retention": "payments api/main",
        "explain export": "payments release --job publish/api",
        "explain template": "payments go-test",
        "explain access": "robot payments api/main --group payments-developers",
        "explain cloud": "lts-1 maven",
    },
    "Steer the sync": {
        "sync": "--wait",
        "approve": "--dry-run",
        "promote": "--dry-run",
        "pause": "payments --reason 'moving its volumes'",
        "resume": "payments",
        "pin": "40.934670f4a9b8",
        "unpin": "",
    },
    "Run builds and environments": {
        "gate": "--job deploy/staging -- make deploy",
        "env start": "review/login --team payments --wait",
        "env stop": "review/login --team payments",
        "env list": "--team payments",
        "cloud list": "",
        "cloud leases": "general",
        "cloud online": "general",
        "cloud offline": "general --reason 'replacing its nodes'",
        "cloud force-release": "LEASE",
        "cloud delete": "burst --wait",
    },
}
EXAMPLES = {path: f"{path} {rest}".strip() for group in GROUPS.values() for path, rest in group.items()}
_TITLES = {path.partition(" ")[0]: title for title, group in GROUPS.items() for path in group}
_PLACES = {name: place for place, name in enumerate(_TITLES)}


def place_of(name: str) -> int:
    return _PLACES.get(name, len(_PLACES))


def presented(command: Any, path: str) -> Any:
    command.rich_help_panel = _TITLES.get(path)
    # A group shows the example of its first command.
    if example := next((each for each in EXAMPLES.values() if f"{each} ".startswith(f"{path} ")), None):
        command.epilog = f"Example: varroa-gitops {example}"
    # A group that loads its commands one by one presents each as it does so.
    if isinstance(children := getattr(command, "commands", None), dict):
        for name, child in children.items():
            presented(child, f"{path} {name}")
    return without_flag_types(command)
