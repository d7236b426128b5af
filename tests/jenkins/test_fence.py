"""A tenant's build never runs on a pod that another tenant defined."""

import pytest

from tests.jenkins.stories import agent_of, cell, give, run, start, tenant, why_waiting
from tests.support import repos
from tests.support.waiting import eventually

GENERAL = {"clouds/general.yaml": repos.shared_cloud("general", capacity=10)}
RUNNERS = [{"name": "mac", "labels": ["xcode"], "webSocket": True}]


def pod(body, image="of-search", cloud="general", **options):
    given = "".join(f"{key}: '{value}', " for key, value in {"cloud": cloud, **options}.items())
    containers = f"[containerTemplate(name: 'main', image: '{image}')]" if image else "[]"
    return f"podTemplate({given}containers: {containers}) {{ {body} }}"


def on(label, body="echo 'hello'"):
    return f"node('{label}') {{ {body} }}"


def said(jenkins, job, words):
    return eventually(lambda: any(words in line for line in jenkins.builds(job)[-1]["log"]))


def name_labels(jenkins, *texts):
    """Has builds of `search` wait for them, so that Jenkins knows each text as the name of one label."""
    for text in texts:
        start(jenkins, "search/deploy", on(f'nothing || "{text}"'))
    eventually(lambda: len(jenkins.queue) == len(texts) and all(item["why"] for item in jenkins.queue))


@pytest.fixture(autouse=True)
def _two_tenants(jenkins):
    golang = repos.template("golang", "of-payments", idleMinutes=5)
    give(jenkins, cell(tenant(templates=[golang], runners=RUNNERS), tenant("search"), GENERAL))


def test_each_tenant_gets_its_own_agents_the_shared_ones_and_those_that_its_builds_define(jenkins):
    def agent(job, jenkinsfile):
        return agent_of(jenkins, run(jenkins, job, jenkinsfile))

    assert agent("payments/deploy", on("payments-golang"))["image"] == "of-payments"
    assert agent("payments/deploy", on("payments-xcode"))["name"] == "payments-mac"
    assert agent("search/deploy", on("linux"))["cloud"] == "general"
    for cloud in ("search", "general"):
        assert agent("search/deploy", pod("node(env.POD_LABEL) {}", cloud=cloud))["image"] == "of-search"
    assert (
        agent("search/deploy", pod(on("mine"), None, label="mine", inheritFrom="general-linux"))["image"]
        == "busybox"
    )
    assert "Not authorized" in run(jenkins, "search/deploy", pod("", cloud="payments"))["log"][-1]


@pytest.mark.parametrize("cloud", ["general", "search"])
def test_a_pod_template_with_anothers_label_captures_none_of_its_builds(jenkins, cloud):
    start(jenkins, "search/deploy", pod(on("bait"), cloud=cloud, label="bait payments-golang", idleMinutes=5))
    said(jenkins, "search/deploy", "the label payments-golang belongs to another tenant")

    build = run(jenkins, "payments/deploy", on("payments-golang"))

    assert agent_of(jenkins, build)["image"] == "of-payments"
    assert [each["image"] for each in jenkins.seen("pods")] == ["of-payments"]


@pytest.mark.parametrize("label", ["payments-golang", "payments-default", "payments-xcode", "payments-mac"])
def test_a_build_that_asks_for_anothers_label_waits_and_starts_no_pod(jenkins, label):
    start(jenkins, "search/deploy", on(label))

    assert why_waiting(jenkins, "search/deploy", "Only another tenant's agents").endswith(label)
    assert jenkins.seen("pods") == []


def test_an_expression_does_not_reach_anothers_agent_either(jenkins):
    build = run(jenkins, "search/deploy", on("payments-golang || search-golang"))

    assert agent_of(jenkins, build)["cloud"] == "search"
    assert len(jenkins.seen("pods")) == 1


def test_a_build_cannot_enter_the_idle_pod_that_another_tenants_build_defined(jenkins):
    left = run(jenkins, "payments/deploy", pod(on("warm"), "of-payments", label="warm", idleMinutes=5))
    name = agent_of(jenkins, left)["name"]

    for label in ("warm", name):
        start(jenkins, "search/deploy", on(label))
    eventually(lambda: [item["why"] for item in jenkins.queue] == [f"{name} is another tenant's agent"] * 2)

    assert agent_of(jenkins, run(jenkins, "payments/deploy", on("warm")))["name"] == name


@pytest.mark.parametrize(
    ("label", "jenkinsfile", "image"),
    [
        ("build", pod(on("build"), "of-payments", label="build"), "of-payments"),
        ("linux", on("linux"), "busybox"),
    ],
    ids=["its own template", "a shared template"],
)
def test_anothers_idle_pod_with_the_same_label_neither_takes_a_build_nor_starves_it(
    jenkins, label, jenkinsfile, image
):
    run(jenkins, "search/deploy", pod(on("bait"), label=f"bait {label}", idleMinutes=600))

    build = run(jenkins, "payments/deploy", jenkinsfile)

    assert agent_of(jenkins, build)["image"] == image


def test_anothers_idle_pod_starves_no_build_after_a_restart_either(jenkins):
    run(jenkins, "search/deploy", pod(on("bait"), label="bait linux", idleMinutes=600))
    assert jenkins.restart() is None
    jenkins.loaded()

    # Nobody knows any more whose that pod is, so it is of no use to its own tenant either.
    for team in ("payments", "search"):
        assert agent_of(jenkins, run(jenkins, f"{team}/deploy", on("linux")))["image"] == "busybox"


@pytest.mark.parametrize(
    ("label", "asked", "jenkinsfile", "image"),
    [
        ("build", "build", pod(on("build"), "of-payments", label="build"), "of-payments"),
        ("bait linux", "bait", on("linux"), "busybox"),
        ("linux", "linux", on("linux || nothing"), "busybox"),
        ("linux", "linux&&!varroa-tenant-search", on("linux"), "busybox"),
    ],
    ids=["another step's label", "a shared label", "an expression", "the label that hides it"],
)
def test_anothers_pod_that_never_connects_starves_no_build(jenkins, label, asked, jenkinsfile, image):
    stuck = pod(on(asked), cloud="search", label=label, nodeSelector="disk=none")
    # With no shared cloud yet, only the step's own template has the label.
    give(jenkins, cell(tenant(), tenant("search")))
    start(jenkins, "search/deploy", stuck)
    eventually(lambda: jenkins.queue and (jenkins.agents or "!" in asked))
    give(jenkins, cell(tenant(), tenant("search"), GENERAL))

    build = run(jenkins, "payments/deploy", jenkinsfile)

    assert agent_of(jenkins, build)["image"] == image
    assert len([each for each in jenkins.seen("pods") if each["cloud"] == "search"]) == ("!" not in asked)


@pytest.mark.parametrize(
    "pay",
    [
        {"runners": [{"name": "mac", "labels": ["ops-default"], "webSocket": True}]},
        {"runners": [{"name": "ops-default", "labels": ["x"], "webSocket": True}]},
        {"templates": [repos.template("x", idleMinutes=600) | {"label": "x ops-default"}]},
    ],
    ids=["a runner's label", "a runner's name", "a template's label"],
)
def test_a_namesake_whose_idle_agent_has_a_tenants_label_does_not_starve_it(jenkins, pay):
    give(jenkins, cell(tenant("pay", **pay), tenant("pay-ops")))
    idle = agent_of(jenkins, run(jenkins, "pay/deploy", on("pay-mac || pay-x")))["name"]

    for jenkinsfile in ("node { echo 'hello' }", on("pay-ops-default")):
        assert agent_of(jenkins, run(jenkins, "pay-ops/deploy", jenkinsfile))["cloud"] == "pay-ops"

    assert agent_of(jenkins, run(jenkins, "pay/deploy", on("pay-ops-default")))["name"] == idle


def test_a_namesake_cannot_take_the_label_of_a_tenants_step(jenkins):
    runners = [{"name": "mac", "labels": ["ops-build"], "webSocket": True}]
    give(jenkins, cell(tenant("pay", runners=runners), tenant("pay-ops")))

    build = run(jenkins, "pay-ops/deploy", pod(on("pay-ops-build"), cloud="pay-ops", label="pay-ops-build"))

    assert agent_of(jenkins, build)["cloud"] == "pay-ops"
    start(jenkins, "pay/deploy", pod(on("bait"), cloud="pay", label="bait pay-ops-default"))
    said(jenkins, "pay/deploy", "the label pay-ops-default belongs to another tenant")


@pytest.mark.parametrize(
    ("text", "jenkinsfile", "image"),
    [
        ("linux&&!varroa-tenant-search", on("linux"), "busybox"),
        ("payments-golang || nothing", on("payments-golang || nothing"), "of-payments"),
        ("varroa-tenant-payments payments-golang", on("payments-golang"), "of-payments"),
        ("one two", pod(on("one"), "of-payments", label="one two"), "of-payments"),
    ],
    ids=["the label that hides a pod", "a build's expression", "a pod's labels", "a step's labels"],
)
def test_a_label_that_is_named_like_anothers_text_stops_no_build(jenkins, text, jenkinsfile, image):
    run(jenkins, "search/deploy", pod(on("bait"), label="bait linux", idleMinutes=600))
    name_labels(jenkins, text)

    assert agent_of(jenkins, run(jenkins, "payments/deploy", jenkinsfile))["image"] == image
    assert len(jenkins.seen("pods")) == 2


def test_templates_and_runners_keep_their_labels_at_a_reload_whatever_another_tenant_has_named(jenkins):
    name_labels(jenkins, "varroa-tenant-payments payments-default", "varroa-tenant-payments payments-xcode")

    give(jenkins, cell(tenant(runners=RUNNERS), tenant("search"), GENERAL))

    assert agent_of(jenkins, run(jenkins, "payments/deploy", on("payments-xcode")))["name"] == "payments-mac"
    assert agent_of(jenkins, run(jenkins, "payments/deploy", "node {}"))["cloud"] == "payments"


def test_a_namesakes_label_that_reads_like_an_expression_serves_it_and_stops_nobody_else(jenkins):
    odd = repos.template("x") | {"label": "ops-default||nothing"}
    unchecked = {"settings.yaml": repos.settings(invalidTemplates="pass")}
    give(jenkins, cell(tenant("pay", templates=[odd]), tenant("pay-ops"), unchecked))

    for team in ("pay-ops", "pay"):
        build = run(jenkins, f"{team}/deploy", on("pay-ops-default||nothing"))
        assert agent_of(jenkins, build)["cloud"] == team


def test_an_open_quote_in_its_label_does_not_keep_anothers_pod_from_being_hidden(jenkins):
    run(jenkins, "search/deploy", pod(on("bait"), name="bait", label='bait linux "open', idleMinutes=600))

    assert agent_of(jenkins, run(jenkins, "payments/deploy", on("linux")))["image"] == "busybox"


def test_a_build_that_shares_its_label_gets_a_pod_once_the_cloud_has_room(jenkins):
    give(jenkins, cell(tenant(), tenant("search"), {"clouds/general.yaml": repos.shared_cloud("general")}))
    run(jenkins, "search/deploy", pod(on("bait"), label="bait linux", idleMinutes=600))
    with jenkins.holding("deploy") as reached:
        start(jenkins, "payments/deploy", on("linux", "hold 'deploy'"))
        reached()
        start(jenkins, "payments/deploy", on("linux"))
        eventually(lambda: jenkins.command("asked") == ["linux&&!varroa-tenant-search"])

    assert agent_of(jenkins, jenkins.finished("payments/deploy", 2))["image"] == "busybox"


def test_a_build_that_shares_its_label_is_aborted_if_its_pod_is_refused(jenkins):
    run(jenkins, "search/deploy", pod(on("build"), label="build", idleMinutes=600))

    build = run(jenkins, "payments/deploy", pod(on("build"), "refused", label="build"))

    assert "Queue task was cancelled" in build["log"][-1]


def test_builds_that_share_a_label_are_aborted_when_their_pods_fail_to_start(jenkins):
    for count, team in enumerate(("search", "payments"), 1):
        start(
            jenkins, f"{team}/deploy", pod(on("build"), cloud=team, label="build", nodeSelector="disk=none")
        )
        eventually(lambda count=count: len(jenkins.seen("pods")) == count)
    # Once these have been given another label, the runtime has looked at the first two with their pods.
    for _ in range(2):
        start(jenkins, "search/deploy", on("build || other"))
    eventually(lambda: "(build||other)&&!varroa-tenant-payments" in jenkins.command("asked"))

    for agent in jenkins.seen("pods")[:2]:
        jenkins.command("failPod", agent["name"])

    for team in ("search", "payments"):
        assert "Queue task was cancelled" in jenkins.finished(f"{team}/deploy")["log"][-1]


def test_a_template_cannot_inherit_from_that_of_another_tenants_build(jenkins):
    with jenkins.holding("deploy") as reached:
        start(jenkins, "payments/deploy", pod("hold 'deploy'", "of-payments", name="secret"))
        reached()
        parent = jenkins.command("templates", "general")[-1]

        start(jenkins, "search/deploy", pod(on("copy"), None, label="copy", inheritFrom=parent))

        assert said(
            jenkins, "search/deploy", "it inherits from a template that another tenant's build defined"
        )
        assert jenkins.seen("pods") == []


def test_after_a_restart_builds_go_back_to_their_pods_even_one_whose_template_has_gone(jenkins):
    with jenkins.holding("deploy"):
        start(jenkins, "payments/deploy", on("linux", "hold 'deploy'"))
        eventually(lambda: len(jenkins.seen("held")) == 1)
        jenkinsfile = pod(on("mine", "hold 'deploy'"), label="mine")
        start(jenkins, "search/deploy", jenkinsfile)
        eventually(lambda: len(jenkins.seen("held")) == 2)
        before = {agent["name"] for agent in jenkins.seen("pods")}
        other = repos.shared_cloud("general", capacity=10, templates=[repos.template("other")])
        jenkins.replace(cell(tenant(), tenant("search"), {"clouds/general.yaml": other}))

        assert jenkins.restart() is None

        eventually(lambda: len(jenkins.seen("held")) == 2)
        assert {agent["name"] for agent in jenkins.agents if not agent["idle"]} == before
    assert [jenkins.finished(f"{team}/deploy")["result"] for team in ("payments", "search")] == [
        "SUCCESS"
    ] * 2
    assert jenkins.seen("pods") == []
    # The reload that follows a boot must not overlap the next one by hand.
    jenkins.loaded()
