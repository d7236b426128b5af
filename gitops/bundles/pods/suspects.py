"""Can a pod start from each of a cloud's templates, and is it the pod that was written?"""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_json

from gitops.bundles.pods.agent_pods import TOO_LARGE, AgentPods
from gitops.bundles.pods.losses import losses
from gitops.bundles.pods.refusals import refusals
from gitops.bundles.pods.slips import slips
from gitops.bundles.pods.sources import Path, Source, find, source_of
from gitops.model.diagnostics import child, printable, quote, shorten
from gitops.objects import Json

_IDENTITY = {"id": "", "name": "t", "label": "", "namespace": "n", "serviceAccount": "?"}
_LONGEST_REMEMBERED = 4096


class Suspect(NamedTuple):
    source: Source
    message: str
    hint: Any
    """As `Remark.advice`."""
    what: object = None
    """Equal for one fault in several pods, where their messages may differ."""


def pod_suspects(
    templates: Sequence[Json], unlabelled: Collection[str], unfit: Collection[str]
) -> Iterator[Suspect]:
    """Each fault once, where it is written. Nothing is said of the templates that are `unfit` for Jenkins.

    A parent that no label asks for starts no pod of its own, so it is judged only through its children.
    """
    doubtful = [
        each["name"] for each in templates if each["name"] not in unfit and not _is_plainly_sound(each)
    ]
    if not doubtful:
        return
    pods, seen = AgentPods(templates), set()
    parents = {parent for name in doubtful for parent in pods.parents(name)}
    for name in doubtful:
        starts = name not in parents or name not in unlabelled
        if any(_of(pods, name, starts=starts)):
            for suspect in _of(pods.traced, name, starts=starts):
                key = (
                    suspect.what
                    if suspect.what is TOO_LARGE
                    else (suspect.source, suspect.what or suspect.message)
                )
                if key not in seen and suspect.source.template not in unfit:
                    seen.add(key)
                    yield suspect


def _is_plainly_sound(template: Json) -> bool:
    """In a fleet most templates differ only in their names and images, which are checked elsewhere."""
    containers = template.get("containers")
    shape = template | _IDENTITY
    if isinstance(containers, list):
        shape["containers"] = [each | {"image": "i"} for each in containers]
    text = to_json(shape)
    return len(text) <= _LONGEST_REMEMBERED and _is_sound_alone(text)


@lru_cache(maxsize=512)
def _is_sound_alone(text: bytes) -> bool:
    pods = AgentPods([json.loads(text)])
    return not pods.own("t").parents and not any(_of(pods, "t", starts=True))


def _of(pods: AgentPods, name: str, *, starts: bool) -> Iterator[Suspect]:
    for remark in slips(pods.written(name)):
        yield Suspect(Source(name, remark.path), remark.message, remark.advice)
    if starts:
        yield from _of_pod(pods, name)


def _of_pod(pods: AgentPods, name: str) -> Iterator[Suspect]:
    def where(value: object) -> Source:
        return source_of(value) or Source(name, "")

    def about(holder: Json, path: Path, opening: str, problem: str, hint: str | None) -> Suspect:
        source = find(holder, path) or Source(name, "")
        pod = "the pod" if source.template == name else f"the pod of {quote(name)}"
        what = (*(step for step in path if isinstance(step, str)), problem)
        message = f"{opening.format(pod)} {_field(holder, path)} {problem}"
        return Suspect(source, message, hint or "correct it, or remove it", what)

    pod, template, own = pods.of(name), pods.resolved(name), pods.own(name)
    if pod.doubt is TOO_LARGE:
        message = f"its pod is not checked, and neither are others like it: {TOO_LARGE}"
        yield Suspect(Source(name, ""), message, "inherit from fewer or smaller templates", TOO_LARGE)
        return
    if template.inherits and own.grace_period is not None:
        source = where(own.grace_period)
        message = "terminationGracePeriodSeconds is dropped, since the template inherits"
        yield Suspect(source, message, "move it into yaml")
    for text in () if template.merges_yaml else own.yamls[:-1]:
        message = f"{where(text).path} is dropped, since only the last of yamls counts"
        yield Suspect(where(text), message, "set yamlMergeStrategy: merge")
    fragments = pods.fragments(name)
    for text, fragment in fragments:
        for flaw in fragment.flaws:
            yield Suspect(
                where(text)._replace(line=flaw.line),
                f"{where(text).path} {printable(flaw.message)}",
                flaw.hint,
            )
    # What is left of a pod that the plugin cannot read would only draw false remarks.
    if pod.is_whole and not any(flaw.stops for _, fragment in fragments for flaw in fragment.flaws):
        for holder, path, problem, hint in losses(template, [fragment.pod for _, fragment in fragments]):
            yield about(holder, path, "in {},", problem, hint)
        for path, problem, advice in refusals(pod.manifest):
            yield about(pod.manifest, path, "the API server would refuse {}:", problem, advice)


def _field(value: Any, path: Path) -> str:
    """Containers and volumes go by name, since their places in the pod are not those in the file."""
    text = ""
    for step in path:
        try:
            value = value[step]
        except LookupError:
            value = {}
        if isinstance(step, int) and text.endswith(("ontainers", ".volumes")) and value.get("name"):
            text += f"[{printable(shorten(value['name'], 63))}]"
        else:
            text = child(text, step)
    return printable(text)
