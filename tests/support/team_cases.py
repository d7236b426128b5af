"""Teams that every judge must agree on: `check`, the webhook and the reconciler."""

from tests.support.repos import manifest, pipelines, team

P = "spec.pipelines"


def _tenant(name="a", **overrides):
    return team(name, namespaces=["team-a"], pipelines=pipelines("a", **overrides))


def _limit(name="n", **overrides):
    return {"name": name, "jobs": ["deploy/*"], "max": 1} | overrides


def _invalid(path, **overrides):
    return _tenant(**overrides), [("InvalidValue", f"{P}.{path}")]


_EXPORT = {"job": "release/*", "callers": ["a"]}
_RULE = {"job": "pr-*", "runs": "7d"}

ACCEPTED = {
    "namespaces alone": manifest("Team", "a", namespaces=["team-a"]),
    "people": team("a", displayName="A & B", members=["local-user"], roleRef="viewer"),
    "a long name with no pipelines": team("a" * 63, namespaces=["team-a"]),
    "a reserved name with no pipelines": team("kubernetes", namespaces=["team-a"]),
    "the longest tenant name": _tenant("a" * 47),
    "a bundle": _tenant(composedBundleRef={"name": "a.pipelines", "namespace": "team-a"}),
    "the low ends": _tenant(rehydrateBuilds=0, rehydrateDeadline="60s", cronGrace="1m", members=1, standby=0),
    "the high ends": _tenant(
        rehydrateBuilds=100, rehydrateDeadline="23h60m", cronGrace="1h", members=16, standby=8
    ),
    "a fraction": _tenant(rehydrateDeadline="1.5h", cronGrace="90000ms"),
    "the other choices": _tenant(
        interruptedRetry="automatic", concurrency="cancelInProgress", cronBackstop=False, cronCatchUp="none"
    ),
    "retention": _tenant(retention={"runs": "1d", "jobs": [_RULE, {"job": "release/**", "runs": "3650d"}]}),
    "the most rules": _tenant(retention={"jobs": [_RULE] * 64}, exports=[_EXPORT] * 64),
    "the most limits": _tenant(concurrencyLimits=[_limit(f"n{n}", max=1000) for n in range(32)]),
    "the longest glob": _tenant(concurrencyLimits=[_limit(jobs=["*" * 512, "[a]\\?"])]),
    "exports": _tenant(exports=[_EXPORT, {"locks": ["deploy-prod"], "callers": ["a", "b"]}]),
}

REFUSED = {
    "no namespaces": (manifest("Team", "a"), [("FieldRequired", "spec.namespaces")]),
    "empty namespaces": (team("a", namespaces=[]), [("FieldRequired", "spec.namespaces")]),
    "a bad namespace": (team("a", namespaces=["a.b"]), [("InvalidValue", "spec.namespaces[0]")]),
    "a namespace with a line end": (team("a", namespaces=["a\n"]), [("InvalidValue", "spec.namespaces[0]")]),
    "a name that XML cannot hold": (team("a", displayName="Ops\a"), [("InvalidValue", "spec.displayName")]),
    "a repeated namespace": (team("a", namespaces=["x", "x"]), [("DuplicateValue", "spec.namespaces[1]")]),
    "protected namespaces": (
        team("a", namespaces=["kube-system", "default", "jenkins", "varroa-system"]),
        [("NamespaceProtected", f"spec.namespaces[{index}]") for index in range(4)],
    ),
    "a dotted name": (team("a.b", namespaces=["team-a"]), [("InvalidValue", "metadata.name")]),
    "a long tenant name": (_tenant("a" * 48), [("InvalidValue", "metadata.name")]),
    **{
        f"the tenant name {name}": (_tenant(name), [("NameReserved", "metadata.name")])
        for name in ("kubernetes", "varroa", "varroa-tenant")
    },
    "an unknown role": (team("a", roleRef="owner"), [("UnknownRole", "spec.roleRef")]),
    "bad people": (
        team(
            "a",
            subjects=[
                {"kind": "ServiceAccount", "name": "x"},
                {"kind": "Group", "name": "system:masters"},
                {},
            ],
            members=["system:admin", ""],
        ),
        [
            ("InvalidValue", "spec.subjects[0].kind"),
            ("NameReserved", "spec.subjects[1].name"),
            ("FieldRequired", "spec.subjects[2].kind"),
            ("FieldRequired", "spec.subjects[2].name"),
            ("NameReserved", "spec.members[0]"),
            ("InvalidValue", "spec.members[1]"),
        ],
    ),
    "an empty pipelines block": (
        team("a", pipelines={}),
        [("FieldRequired", f"{P}.profile"), ("FieldRequired", f"{P}.agentNamespace")],
    ),
    "a foreign agent namespace": (
        _tenant(agentNamespace="b"),
        [("NamespaceNotListed", f"{P}.agentNamespace")],
    ),
    "a foreign bundle": (
        _tenant(composedBundleRef={"name": "b", "namespace": "b"}),
        [("NamespaceNotListed", f"{P}.composedBundleRef.namespace")],
    ),
    "a nameless bundle": (_tenant(composedBundleRef={}), [("FieldRequired", f"{P}.composedBundleRef.name")]),
    **{
        f"{field} {value}": _invalid(field, **{field: value})
        for field, values in {
            "rehydrateBuilds": (-1, 101),
            "rehydrateDeadline": ("59s", "24h1s", "1d"),
            "cronGrace": ("61m", "5", ""),
            "interruptedRetry": ("Manual",),
            "concurrency": ("forbid",),
            "cronCatchUp": ("all",),
            "members": (0, 17),
            "standby": (-1, 9),
        }.items()
        for value in values
    },
    **{
        f"runs {runs}": _invalid("retention.runs", retention={"runs": runs})
        for runs in ("0d", "3651d", "24h", "1.5d")
    },
    "bad globs": (
        _tenant(concurrencyLimits=[_limit(jobs=["/a", "", "a" * 513])]),
        [("InvalidValue", f"{P}.concurrencyLimits[0].jobs[{index}]") for index in range(3)],
    ),
    "bad limits": (
        _tenant(concurrencyLimits=[_limit(max=0), _limit(max=1001, jobs=[]), {"name": "A", "jobs": ["a"]}]),
        [
            ("InvalidValue", f"{P}.concurrencyLimits[0].max"),
            ("InvalidValue", f"{P}.concurrencyLimits[1].max"),
            ("FieldRequired", f"{P}.concurrencyLimits[1].jobs"),
            ("DuplicateValue", f"{P}.concurrencyLimits[1].name"),
            ("InvalidValue", f"{P}.concurrencyLimits[2].name"),
            ("FieldRequired", f"{P}.concurrencyLimits[2].max"),
        ],
    ),
    "bad exports": (
        _tenant(exports=[_EXPORT | {"locks": ["l"]}, {"locks": [], "callers": ["a"]}, {"job": "a"}]),
        [
            ("ExactlyOneOf", f"{P}.exports[0]"),
            ("ExactlyOneOf", f"{P}.exports[1]"),
            ("FieldRequired", f"{P}.exports[2].callers"),
        ],
    ),
    "too many of everything": (
        _tenant(
            retention={"jobs": [_RULE] * 65},
            exports=[_EXPORT] * 65,
            concurrencyLimits=[_limit(jobs=["a"] * 65), *(_limit(f"n{n}") for n in range(32))],
        ),
        [
            ("TooManyItems", f"{P}.{field}")
            for field in ("retention.jobs", "exports", "concurrencyLimits", "concurrencyLimits[0].jobs")
        ],
    ),
}
