"""What an earlier release stored and printed, and the means to put it back and compare it."""

import base64
import json
import urllib.request
from pathlib import Path

from tests.support.api import key_of
from tests.support.repos import write_files

RECORDING = Path(__file__).with_name("e923696")

# These stand in a recording for what differs from run to run, and for what may not be published.
REPO_URL, FORGE_URL, NO_TOKEN = "/config-repo", "http://forge.invalid", "token-removed"


def recorded(name):
    return json.loads((RECORDING / f"{name}.json").read_text())


def stored_objects(repo_url, forge_url):
    text = (RECORDING / "cluster.jsonl").read_text().replace(REPO_URL, repo_url).replace(FORGE_URL, forge_url)
    return [json.loads(line) for line in text.splitlines()]


def plural_of(obj):
    return obj["kind"].lower().removesuffix("s") + "s"


def restore(platform, objects):
    """Writes to etcd itself, since the API server would give each object a new UID, generation and manager."""
    for obj in objects:
        # The running installation has its own Lease and release log under these names.
        if key_of(obj).startswith("varroa-system/"):
            platform.api.delete(plural_of(obj), key_of(obj))
        group = "varroa.dev/" if obj["apiVersion"].startswith("varroa.dev/") else ""
        entry = {"key": f"/registry/{group}{plural_of(obj)}/{key_of(obj)}", "value": json.dumps(obj)}
        body = {part: base64.b64encode(text.encode()).decode() for part, text in entry.items()}
        urllib.request.urlopen(f"{platform.plane.etcd_url}/v3/kv/put", json.dumps(body).encode()).close()


def commit(repo, files):
    """At a fixed time, so that the same files give the same commit in every run."""
    write_files(repo.folder, files)
    repo.git("add", "--all")
    moment = "2025-01-01T00:00:00Z"
    repo.git("commit", "--message=Change", GIT_AUTHOR_DATE=moment, GIT_COMMITTER_DATE=moment)
    return repo.git("rev-parse", "HEAD")


def json_keys(value, path=""):
    """The path and type of each value, as `.teams[].name str`. A null has no type, and may become any."""
    found = {path} if value is None else {path, f"{path} {type(value).__name__}"}
    if isinstance(value, dict):
        found = found.union(*(json_keys(child, f"{path}.{key}") for key, child in value.items()))
    elif isinstance(value, list):
        found = found.union(*(json_keys(child, f"{path}[]") for child in value))
    return found


def parameters(command, path):
    """What each command accepts: its options by each of their spellings, and its arguments by position."""
    found = {path: {}}
    for position, parameter in enumerate(command.params):
        is_option = parameter.param_type_name == "option"
        traits = ["required" if parameter.required else "optional"]
        traits += ["repeatable"] if parameter.multiple or parameter.nargs == -1 else []
        traits += ["flag"] if is_option and parameter.is_flag else []
        traits += [f"default={parameter.default}"] if parameter.default else []
        traits += [f"env={parameter.envvar}"] if parameter.envvar else []
        annotation = parameter.type_descriptor.annotation
        traits += [f"choice={each.value}" for each in getattr(annotation, "__members__", {}).values()]
        place = sum(each.param_type_name == "argument" for each in command.params[: position + 1])
        spellings = [*parameter.opts, *parameter.secondary_opts] if is_option else [f"argument {place}"]
        found[path] |= dict.fromkeys(spellings, " ".join(traits))
    for name, child in getattr(command, "commands", {}).items():
        found |= parameters(child, f"{path} {name}")
    return found
