"""The AdmissionReview wire format, and the API server's limits on what it passes on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gitops.kube.decoding import decode
from gitops.model.diagnostics import Diagnostic, count, shorten
from gitops.objects import Json

API_VERSION = "admission.k8s.io/v1"

# The API server cuts warnings at 256 characters once they pass 4,096 together.
_LONGEST_WARNING = 256
_MOST_WARNINGS = 8
_MOST_FAULTS = 200


class Malformed(Exception):
    pass


@dataclass(frozen=True)
class Request:
    uid: str
    group: str
    kind: str
    object: Json | None
    old_object: Json | None
    field_manager: str
    user: str = ""
    is_dry_run: bool = False


@dataclass
class Verdict:
    faults: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)


def parse(body: bytes) -> Request:
    try:
        review = decode(body)
    except ValueError:
        raise Malformed("the body is not JSON") from None
    if not isinstance(review, dict) or (review.get("apiVersion"), review.get("kind")) != (
        API_VERSION,
        "AdmissionReview",
    ):
        raise Malformed(f"the body must be an AdmissionReview of {API_VERSION}")
    request = _map(review, "request")
    if not request or not isinstance(request.get("uid"), str) or not request["uid"]:
        raise Malformed("request.uid is required")
    kind, options = _map(request, "kind") or {}, _map(request, "options") or {}
    if not isinstance(kind.get("kind"), str):
        raise Malformed("request.kind.kind is required")
    obj = _map(request, "object")
    if obj is None and request.get("operation") != "DELETE":
        raise Malformed("request.object is required")
    manager = str(options.get("fieldManager", ""))
    user = str((_map(request, "userInfo") or {}).get("username", "somebody"))
    return Request(
        request["uid"],
        str(kind.get("group")),
        kind["kind"],
        obj,
        _map(request, "oldObject"),
        manager,
        user,
        bool(request.get("dryRun")),
    )


def reply(request: Request, verdict: Verdict) -> Json:
    response: Json = {"uid": request.uid, "allowed": not verdict.faults}
    audit = {}
    if faults := verdict.faults:
        # Only the first refusal is shown, so it holds every fault.
        lines = [f"- {fault.code}: {fault.advice}" for fault in faults[:_MOST_FAULTS]]
        lines += [f"- and {len(faults) - _MOST_FAULTS} more"] * (len(faults) > _MOST_FAULTS)
        message = "\n".join([f"the {request.kind} has {count(len(faults), 'fault')}:", *lines])
        causes = [{"reason": f.code, "field": f.field, "message": f.message} for f in faults[:_MOST_FAULTS]]
        response["status"] = {
            "code": 400,
            "reason": "BadRequest",
            "message": message,
            "details": {"causes": causes},
        }
        audit["faults"] = _tally(faults)
    if verdict.warnings:
        response["warnings"] = _warning_lines(verdict.warnings)
        audit["warnings"] = _tally(verdict.warnings)
    return _envelope(response | {"auditAnnotations": audit})


def crashed(request: Request) -> Json:
    message = f"varroa-webhook failed on request {request.uid}; its log has the details under that id"
    return _envelope({"uid": request.uid, "allowed": False, "status": {"code": 500, "message": message}})


def _envelope(response: Json) -> Json:
    return {"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response}


def _map(parent: Json, key: str) -> Json | None:
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise Malformed(f"{key} must be an object")
    return value


def _tally(diagnostics: Sequence[Diagnostic]) -> str:
    return ",".join(f"{code}={n}" for code, n in sorted(Counter(d.code for d in diagnostics).items()))


def _warning_lines(warnings: Sequence[Diagnostic]) -> list[str]:
    """The first of each code comes before the second of any, so that sixty of one hide no other."""
    seen: Counter[str] = Counter()
    ranks = []
    for warning in warnings:
        ranks.append(seen[warning.code])
        seen[warning.code] += 1
    shown = sorted(sorted(range(len(warnings)), key=ranks.__getitem__)[:_MOST_WARNINGS])
    lines = [_warning_line(warnings[index]) for index in shown]
    if left := len(warnings) - len(shown):
        lines.append(f"and {left} more; varroa-gitops check lists all {len(warnings)}")
    return lines


def _warning_line(warning: Diagnostic) -> str:
    # File and line say where better than a path into JCasC does, in less of the room.
    brief = replace(warning, field=None) if warning.line else warning
    line = f"{warning.code}: {brief.advice}"
    return (
        line if len(line) <= _LONGEST_WARNING else shorten(f"{warning.code}: {brief.text}", _LONGEST_WARNING)
    )
