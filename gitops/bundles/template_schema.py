"""What JCasC and the kubernetes plugin accept in a pod template.

JCasC loads all of a cell's files or none, so a template that it refuses would stop every tenant's
changes, and at a restart Jenkins itself. An unknown attribute only warns, by the cell's base file.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from gitops.bundles.jenkins_text import folded
from gitops.model.diagnostics import child, did_you_mean, quote, some
from gitops.yaml.scalars import text_of, type_name


class Remark(NamedTuple):
    fatal: bool
    path: str
    message: str
    advice: str | Callable[[], str] | None = None
    """A hint that takes a search is a function, since most remarks about a large template are never shown."""

    @property
    def hint(self) -> str | None:
        return self.advice() if callable(self.advice) else self.advice


class Text(NamedTuple):
    """A scalar. JCasC turns any text into a number or a boolean, so only a few have a format."""

    accepts: Callable[[str], object] | None = None
    allowed: str = ""


_ANY_TEXT = Text()


class ListOf(NamedTuple):
    item: "Shape"


class Record:
    """The attributes of one Java class.

    Those in `exact` are parameters of its constructor and have no setter. JCasC gives a constructor only
    the keys in the right letter case, and throws when it finds no setter for one in another case.
    Without a key in `required`, a constructor throws.
    """

    def __init__(self, scalars: str = "", *, exact: str = "", required: str = "", **nested: "Shape") -> None:
        self.required = required.split()
        self.exact = {folded(name): name for name in exact.split()}
        self.shapes: dict[str, Shape] = dict.fromkeys(f"{scalars} {exact}".split(), _ANY_TEXT) | nested
        self.by_lower = {folded(name): shape for name, shape in self.shapes.items()}


class Choice:
    """A one-key map from a kind to its attributes, or the kind alone. Keys list a kind's synonyms."""

    def __init__(self, kinds: dict[str, Record]) -> None:
        self.names = [synonyms.split()[0] for synonyms in kinds]
        self.by_lower = {
            folded(name): shape for synonyms, shape in kinds.items() for name in synonyms.split()
        }


Shape = Text | ListOf | Record | Choice

# Java does not count the no-break spaces and U+0085 as blank.
_BLANK = r"[^\S\x85\xa0\u2007\u202f]*"
_INTEGER = r"([-+]?)0*(\d{1,10})"


def _is_blank_or_java_int(text: str) -> bool:
    if match := re.fullmatch(_INTEGER, text):
        # Java reads the digits of any script, but only those that take one UTF-16 unit.
        return max(text) <= "\uffff" and -(2**31) <= int(match[1] + match[2]) < 2**31
    return re.fullmatch(_BLANK, text) is not None


_COUNT = Text(_is_blank_or_java_int, "a whole number, at most 2147483647")
_PAIR = Record("key value")
_CLAIM = "accessModes requestsSize storageClassName"
_RESOURCES = "resourceRequestCpu resourceRequestMemory resourceLimitCpu resourceLimitMemory"

_ENV_VARS = ListOf(
    Choice(
        {
            "envVar keyValueEnvVar containerEnvVar podEnvVar": _PAIR,
            "secretEnvVar": Record("key secretName secretKey optional"),
        }
    )
)
_VOLUME = Choice(
    {
        "configMapVolume": Record("subPath", exact="mountPath configMapName optional"),
        "secretVolume": Record(exact="mountPath secretName defaultMode optional"),
        "emptyDirVolume": Record(exact="mountPath memory"),
        "hostPathVolume": Record(exact="mountPath hostPath readOnly"),
        "nfsVolume": Record(exact="mountPath serverAddress serverPath readOnly"),
        "persistentVolumeClaim": Record(exact="mountPath claimName readOnly"),
        "genericEphemeralVolume dynamicPVC dynamicPVCVolume": Record(f"mountPath {_CLAIM}"),
    }
)
_WORKSPACE = Choice(
    {
        "emptyDirWorkspaceVolume emptyDir": Record("sizeLimit", exact="memory"),
        "hostPathWorkspaceVolume hostPath": Record(exact="hostPath"),
        "nfsWorkspaceVolume nfs": Record(exact="serverAddress serverPath readOnly"),
        "persistentVolumeClaimWorkspaceVolume persistentVolumeClaim": Record(exact="claimName readOnly"),
        "genericEphemeralVolume genericEphemeral genericEphemeralWorkspaceVolume": Record(_CLAIM),
        "dynamicPVC dynamicPVCWorkspaceVolume": Record(_CLAIM),
    }
)
_VARIABLE = Record(exact="key value", required="key value")
_TOOL = Record(
    exact="key home",
    required="key",
    key=Text(lambda text: "@" in text, "the class of the tool's descriptor, then @ and the tool's name"),
)
# Plugins add node properties. These are the ones that every Jenkins has.
_NODE_PROPERTY = Choice(
    {
        "envVars": Record(exact="env", env=ListOf(_VARIABLE)),
        "toolLocation": Record(exact="locations", locations=ListOf(_TOOL)),
        "diskSpaceMonitor": Record(
            exact="freeDiskSpaceThreshold freeDiskSpaceWarningThreshold"
            " freeTempSpaceThreshold freeTempSpaceWarningThreshold"
        ),
    }
)
_CONTAINER = Record(
    f"name command args workingDir shell runAsUser runAsGroup ttyEnabled privileged alwaysPullImage"
    f" {_RESOURCES} resourceRequestEphemeralStorage resourceLimitEphemeralStorage",
    required="image",
    image=Text(re.compile(r"\S+").fullmatch, "an image name with no spaces"),
    envVars=_ENV_VARS,
    ports=ListOf(Record("name containerPort hostPort")),
    livenessProbe=Record(
        "execArgs timeoutSeconds initialDelaySeconds failureThreshold periodSeconds successThreshold"
    ),
)
TEMPLATE = Record(
    "inheritFrom schedulerName nodeSelector agentContainer yaml supplementalGroups runAsUser runAsGroup"
    " instanceCap idleMinutes activeDeadlineSeconds slaveConnectTimeout terminationGracePeriodSeconds"
    " hostNetwork showRawYaml agentInjection inheritYamlMergeStrategy readonlyFromUi"
    f" command args remoteFs privileged alwaysPullImage capOnlyOnAlivePods {_RESOURCES}",
    instanceCapStr=_COUNT,
    idleMinutesStr=_COUNT,
    activeDeadlineSecondsStr=_COUNT,
    slaveConnectTimeoutStr=_COUNT,
    nodeUsageMode=Text(lambda text: text in ("NORMAL", "EXCLUSIVE"), "NORMAL or EXCLUSIVE"),
    yamls=ListOf(Text()),
    containers=ListOf(_CONTAINER),
    annotations=ListOf(_PAIR),
    imagePullSecrets=ListOf(Record("name")),
    volumes=ListOf(_VOLUME),
    envVars=_ENV_VARS,
    nodeProperties=ListOf(_NODE_PROPERTY),
    workspaceVolume=_WORKSPACE,
    podRetention=Choice({name: Record() for name in ("always", "never", "onFailure", "evicted", "default")}),
    yamlMergeStrategy=Choice({"override overrides": Record(), "merge": Record()}),
)
_POD_SPEC_KEYS = ("env", "resources", "securityContext", "volumeMounts", "tolerations", "affinity")


def inspect(value: Any, shape: Shape = TEMPLATE, path: str = "") -> Iterator[Remark]:
    if isinstance(shape, Choice):
        yield from _choice(value, shape, path)
    elif isinstance(shape, Record):
        yield from _record(value, shape, path) if isinstance(value, dict) else _not(value, "a map", path)
    elif isinstance(shape, ListOf) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from inspect(item, shape.item, child(path, index))
    elif isinstance(shape, ListOf):
        yield from _not(value, "a list", path)
    elif value is None or isinstance(value, dict | list):
        yield from _not(value, "a single value", path)
    elif shape.accepts and not shape.accepts(text_of(value)):
        yield Remark(True, path, f"{path} must be {shape.allowed}")


def _not(value: Any, expected: str, path: str) -> Iterator[Remark]:
    yield Remark(True, path, f"{path} must be {expected}, but is {type_name(value)}")


def _record(value: dict[str, Any], record: Record, path: str) -> Iterator[Remark]:
    for name in record.required:
        if value.get(name) is None:
            yield Remark(True, path, f"{path} has no {name}", f"add {name}, spelt in lower case")
    seen: set[str] = set()
    for key, item in value.items():
        shape = record.by_lower.get(lower := folded(key))
        if item is not None and (name := record.exact.get(lower, key)) != key:
            where = child(path, key)
            yield Remark(True, where, f"{where} is in the wrong letter case", f"write it as {name}")
            continue
        if shape is _ANY_TEXT and type(item) is str and lower not in seen:
            seen.add(lower)
            continue
        where = child(path, key)
        if shape is None:
            yield Remark(
                False,
                where,
                f"{where} is not an attribute, so Jenkins ignores it",
                partial(_hint, key, record),
            )
            yield from _no_empty_items(item, where)
        elif item is not None:
            if lower in seen:
                yield Remark(False, where, f"{where} is also written in another letter case", "remove one")
            seen.add(lower)
            yield from inspect(item, shape, where)


def _hint(key: str, record: Record) -> str:
    if key in _POD_SPEC_KEYS:
        return "this is a field of a Kubernetes pod; put it in the template's yaml"
    if key.startswith(("x-", ".")):
        return "remove it; if it defines an &anchor, first move that value to where its *alias is first used"
    return did_you_mean(key, record.shapes) or "remove it"


def _choice(value: Any, choice: Choice, path: str) -> Iterator[Remark]:
    if isinstance(value, str):
        value = {value: {}}
    # JCasC drops a key with no value before it counts them.
    present = (
        [(key, item) for key, item in value.items() if item is not None] if isinstance(value, dict) else []
    )
    if len(present) != 1:
        hint = f"as in {choice.names[0]}: followed by its attributes, indented under it"
        yield Remark(True, path, f"{path} must name exactly one kind", hint)
        return
    kind, attributes = present[0]
    if record := choice.by_lower.get(folded(kind)):
        yield from inspect(attributes, record, child(path, kind))
    else:
        hint = did_you_mean(kind, choice.names) or f"the kinds are {some(choice.names)}"
        yield Remark(True, path, f"{path} has the unknown kind {quote(kind)}", hint)


def _no_empty_items(value: Any, path: str) -> Iterator[Remark]:
    """JCasC's parser refuses a null in any list, even under an attribute that it then ignores."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _no_empty_items(item, child(path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            where = child(path, index)
            yield from (
                [Remark(True, where, f"{where} is empty")] if item is None else _no_empty_items(item, where)
            )
