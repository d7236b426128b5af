"""The tests that render the chart run when JENKINS_CHART names its folder."""

import base64
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from gitops.features.cells.plugins import CHART_VERSION, OIDC_PLUGINS, PLUGINS
from gitops.localcluster.processes import free_port
from tests.cli.test_docs import FOLDERS
from tests.cli.test_offline_commands import run
from tests.core.test_render import merge_as_jcasc
from tests.support.manual import Shell, sample
from tests.support.programs import provide
from tests.support.repos import FIXTURES, ROOT, Offline, cell, lifted, settings, tenant, write_files

BASE_FILE = ROOT / "manifests/jenkins/values.yaml"
BASE = yaml.safe_load(BASE_FILE.read_text())
CHART = os.environ.get("JENKINS_CHART")
needs_chart = pytest.mark.skipif(not CHART, reason="JENKINS_CHART does not name the Jenkins chart's folder")

KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(range(32))).decode()
HASHED = f"|1|{'A' * 27}=|{'B' * 27}="
OIDC = ["--oidc-issuer", "https://id.example.com/realms/ci/", "--oidc-client-id", "jenkins"]


def a_cell(namespace="jenkins", **spec):
    defaults = {"configLabel": "ci-jenkins-config", "jenkinsUrl": f"http://ci.{namespace}.svc:8080"}
    return cell("lts-1", namespace, **defaults | spec)


@pytest.fixture
def values(tmp_path):
    def values(*options, name="lts-1", files=None, **spec):
        write_files(tmp_path / "repo", {"cell.yaml": a_cell(**spec)}, files or {})
        return run("cell", "values", name, "--repo", tmp_path / "repo", *options)

    return values


def parsed(result):
    assert result.exit_code == 0, result.stderr
    return yaml.safe_load(result.stdout)


def comment(result):
    return " ".join(line[2:] for line in result.stdout.splitlines() if line.startswith("# "))


def jcasc(result, *more):
    scripts = parsed(result)["controller"]["JCasC"]["configScripts"].values()
    return reduce(merge_as_jcasc, map(yaml.safe_load, [*scripts, *more]))


def test_the_base_pins_exactly_the_plugins_that_a_cell_needs():
    controller = BASE["controller"]
    assert controller["installPlugins"] == [f"{name}:{version}" for name, version in PLUGINS.items()]
    assert all(version[0].isdigit() for version in (PLUGINS | OIDC_PLUGINS).values())
    assert (controller["installLatestPlugins"], controller["installLatestSpecifiedPlugins"]) == (False, False)
    assert "additionalPlugins" not in controller
    assert f"version {CHART_VERSION} " in BASE_FILE.read_text()


def test_the_values_are_the_base_with_the_name_and_the_location(values):
    printed = parsed(values())
    assert printed.pop("fullnameOverride") == "ci"
    location = yaml.safe_load(printed["controller"]["JCasC"]["configScripts"].pop("location"))
    assert location == {"unclassified": {"location": {"url": "http://ci.jenkins.svc:8080/"}}}
    assert printed == BASE


@pytest.mark.parametrize(("options", "release"), [([], "ci"), (["--release", "old"], "old")])
def test_the_first_line_is_the_helm_command(values, options, release):
    assert values(*options).stdout.splitlines()[0] == (
        f"# helm upgrade --install {release} jenkins/jenkins --version {CHART_VERSION}"
        " --namespace jenkins --values lts-1-values.yaml"
    )


@pytest.mark.parametrize(("repo", "name"), [("starter", "lts-1"), ("platform", "jenkins/lts-2")])
def test_the_sample_cells_are_reached_at_their_service(repo, name):
    result = run("cell", "values", name, "--repo", FIXTURES / repo)
    assert (result.exit_code, "Agents call Jenkins" in comment(result)) == (0, False)


def test_the_values_can_be_saved_inside_the_config_repo_that_is_the_current_folder(tmp_path):
    write_files(tmp_path, {"cell.yaml": a_cell()})
    command = [sys.executable, "-m", "gitops", "cell", "values", "lts-1"]
    with (tmp_path / "lts-1-values.yaml").open("w") as output:
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        assert subprocess.run(command, cwd=tmp_path, env=env, stdout=output).returncode == 0
    assert yaml.safe_load((tmp_path / "lts-1-values.yaml").read_text())["fullnameOverride"] == "ci"
    assert run("check", tmp_path, "--strict").exit_code == 0


def test_the_cluster_is_asked_outside_a_config_repo_or_when_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outside = run("cell", "values", "lts-1", KUBECONFIG=str(tmp_path / "absent"))
    write_files(tmp_path, {"cell.yaml": a_cell()})
    named = run("cell", "values", "lts-1", "--kubeconfig", tmp_path / "absent")
    assert [(each.exit_code, "kubeconfig" in each.stderr) for each in (outside, named)] == [(2, True)] * 2


TWINS = {"other.yaml": a_cell("other"), "s.yaml": settings(deployableNamespaces=["jenkins", "other"])}


def test_the_namespace_chooses_between_cells_of_one_name(values):
    assert " --namespace other " in comment(values(name="other/lts-1", files=TWINS))


@pytest.mark.parametrize(
    ("case", "code", "advice"),
    [
        ({"name": "lts1"}, 2, 'did you mean "lts-1"'),
        ({"name": "jenkin/lts-1"}, 2, 'did you mean "jenkins/lts-1"'),
        ({"name": "production"}, 2, "name one of lts-1"),
        ({"files": TWINS}, 2, "name one of jenkins/lts-1, other/lts-1"),
        ({"files": {"settings.yaml": ""}}, 1, "settings.yaml:1: the file is empty"),
        ({"files": {"s.yaml": settings(sshKnownHosts=["github.com"])}}, 1, "spec.sshKnownHosts[0]"),
        ({"jenkinsUrl": "http://me:hunter2@ci"}, 1, "spec.jenkinsUrl"),
        ({"jenkinsUrl": "http://ci.jenkins.svc:80800"}, 1, "above 65535"),
        ({"jenkinsUrl": "http://ci.jenkins.svc/a%20b"}, 1, "cannot serve Jenkins under the path"),
        ({"jenkinsUrl": "http://ci.jenkins.svc/a/../b"}, 1, "cannot serve Jenkins under the path"),
        ({"configLabel": "lts-1-config"}, 1, "such as lts-1-jenkins-config"),
        ({"configLabel": "example.com/ci-jenkins-config"}, 1, "cannot watch the label"),
        ({"configLabel": "1-jenkins-config"}, 1, "starts with a letter"),
    ],
)
def test_a_cell_that_cannot_be_served_is_refused_with_advice(values, case, code, advice):
    result = values(**case)
    assert (result.exit_code, result.stdout) == (code, "")
    assert advice in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        OIDC[:2],
        OIDC[2:],
        ["--oidc-groups-claim", "roles"],
        ["--public-url", "https://me:hunter2@ci.example.com"],
        ["--release", "ci; true"],
        [*OIDC, "--oidc-issuer", "http://id.example.com"],
        [*OIDC, "--oidc-issuer", "https://id.example.com/.well-known/openid-configuration"],
        [*OIDC, "--oidc-secret", "hunter2+/="],
        [*OIDC, "--oidc-groups-prefix", "it's"],
        [*OIDC, "--oidc-scopes", "email groups"],
    ],
)
def test_a_wrong_option_is_refused_without_being_repeated(values, options):
    result = values(*options)
    assert (result.exit_code, result.stdout, "hunter2" in result.stderr) == (2, "", False)


@pytest.mark.parametrize(
    ("url", "prefix", "port", "is_service"),
    [
        ("http://ci.jenkins.svc:8080/", None, None, True),
        ("http://ci.jenkins.svc.cluster.local/a/b/", "/a/b", 80, True),
        ("http://ci.jenkins:9000", None, 9000, True),
        ("http://ci:8080", None, None, False),
        ("http://jenkins.jenkins.svc:9000", None, None, False),
        ("https://ci.example.com/jenkins", "/jenkins", None, False),
    ],
)
def test_jenkins_is_served_where_agents_call_it(values, url, prefix, port, is_service):
    result = values(jenkinsUrl=url)
    controller = parsed(result)["controller"]
    assert (controller.get("jenkinsUriPrefix"), controller.get("servicePort")) == (prefix, port)
    assert ("not the address of this release's Service" not in comment(result)) == is_service


def test_the_public_url_is_the_location_and_has_the_path_that_agents_use(values):
    inside = "http://ci.jenkins.svc:8080/ci"
    result = values("--public-url", "https://example.com/ci", jenkinsUrl=inside)
    assert jcasc(result)["unclassified"]["location"]["url"] == "https://example.com/ci/"
    refused = values("--public-url", "https://example.com", jenkinsUrl=inside)
    assert (refused.exit_code, "pass https://example.com/ci/" in refused.stderr) == (1, True)


def test_with_no_issuer_and_no_host_keys_the_comment_says_what_will_not_work(values):
    result = values()
    assert list(jcasc(result)["jenkins"]["securityRealm"]) == ["local"]
    assert "security" not in jcasc(result)
    assert "Only the chart's administrator can sign in" in comment(result)
    assert "cloning over ssh fails" in comment(result)


def test_host_keys_are_given_to_git_without_their_comments(values):
    lines = [f"git.example.com,10.0.0.1 {KEY}", f"[git.example.com]:2222 {KEY}", f"{HASHED} {KEY}"]
    lines += [f"@cert-authority *.example.com,!old.example.com {KEY}", f"2001:db8::1 {KEY}"]
    typed = [f" {line.replace(' ', chr(9))} ${{HOME}} {{{{ fail }}}}\r\n" for line in lines]
    result = values(files={"s.yaml": settings(sshKnownHosts=typed)})
    keys = {"manuallyProvidedKeyVerificationStrategy": {"approvedHostKeys": "\n".join(lines)}}
    assert jcasc(result)["security"] == {
        "gitHostKeyVerificationConfiguration": {"sshHostKeyVerificationStrategy": keys}
    }
    assert "cloning over ssh fails" not in comment(result)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "must be a line of known_hosts"),
        ("# github.com:22 SSH-2.0-babeld", "must be a line of known_hosts"),
        (f"https://github.com {KEY}", "must be a line of known_hosts"),
        (f"git@github.com {KEY}", "must be a line of known_hosts"),
        (f"{KEY} root@host", "must have the host's name"),
        (f"github.com:22 {KEY}", "[HOST]:PORT"),
        (f"github.com {KEY[:-4]}", "must hold a whole"),
        (f"github.com {KEY.replace('ssh-ed25519', 'ssh-rsa')}", "must hold a whole"),
        (f"a {KEY}\nb {KEY}", "must be one line"),
        ("-----BEGIN OPENSSH PRIVATE KEY----- hunter2", "must hold a whole"),
    ],
)
def test_check_refuses_a_host_key_that_ssh_could_not_use(line, message):
    result = Offline({"s.yaml": settings(sshKnownHosts=[f"github.com {KEY}", line])})
    assert result.errors == [("InvalidValue", "spec.sshKnownHosts[1]")]
    assert message in result.only("InvalidValue").message
    assert "hunter2" not in result.as_json()


def test_with_an_issuer_people_sign_in_there_and_the_administrator_still_can(values):
    result = values(*OIDC, "--public-url", "https://ci.example.com")
    jenkins, controller = jcasc(result)["jenkins"], parsed(result)["controller"]
    [(kind, realm)] = jenkins["securityRealm"].items()
    address = "https://id.example.com/realms/ci/.well-known/openid-configuration"
    assert kind == "oic"
    assert realm["serverConfiguration"] == {"wellKnown": {"wellKnownOpenIDConfigurationUrl": address}}
    assert (realm["clientId"], realm["clientSecret"]) == ("jenkins", "${ci-oidc-client-secret}")
    assert (realm["userNameField"], realm["groupsFieldName"]) == ('"email"', '"groups"')
    assert "email_verified" in realm["tokenFieldToCheckKey"]
    [role] = jenkins["authorizationStrategy"]["roleBased"]["roles"]["global"]
    assert role["entries"] == [{"user": realm["properties"][1]["escapeHatch"]["username"]}]
    assert controller["additionalExistingSecrets"] == [{"name": "ci-oidc", "keyName": "client-secret"}]
    assert f"oic-auth:{OIDC_PLUGINS['oic-auth']}" in controller["installPlugins"]
    assert "https://ci.example.com/securityRealm/finishLogin" in comment(result)


def test_names_are_made_as_the_api_server_makes_them(values):
    claims = ["--oidc-username-claim", "sub", "--oidc-groups-claim", "cognito:groups"]
    prefixes = ["--oidc-username-prefix", "u:", "--oidc-groups-prefix", "g:"]
    result = values(*OIDC, *claims, *prefixes, "--oidc-scopes", "openid groups")
    realm = jcasc(result)["jenkins"]["securityRealm"]["oic"]
    assert realm["userNameField"] == """"sub" && join('', ['u:', "sub"])"""
    assert realm["groupsFieldName"] == """"cognito:groups" && ["cognito:groups"][].join('', ['g:', @])"""
    assert realm["serverConfiguration"]["wellKnown"]["scopesOverride"] == "openid groups"
    assert "tokenFieldToCheckKey" not in realm
    assert "Reserve those names" not in comment(result)
    assert "Reserve those names" in comment(values(*OIDC, *claims, "--oidc-username-prefix", "-"))


def test_the_values_merge_with_the_files_of_a_cell_without_a_conflict(values):
    result = values(*OIDC, files={"s.yaml": settings(sshKnownHosts=[f"github.com {KEY}"])})
    files = [text for each in lifted([]).of_kind("ConfigMap") for text in each["data"].values()]
    roles = jcasc(result, *files)["jenkins"]["authorizationStrategy"]["roleBased"]["roles"]["global"]
    assert {"chart-administrator", "varroa-admins", "varroa-everyone"} <= {role["name"] for role in roles}


@contextmanager
def jenkins_answering(*answers, port=0, seconds=0.0):
    """Each answer is a status and a body, or None to hang up. The last is repeated."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with lock:
                answer = answers[min(len(server.paths), len(answers) - 1)]
                server.paths.append(self.path)
                server.running += 1
                server.most_at_once = max(server.most_at_once, server.running)
            time.sleep(seconds)
            with lock:
                server.running -= 1
            if answer:
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(answer[1])

    lock = threading.Lock()
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.paths, server.running, server.most_at_once = [], 0, 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def reload(tmp_path):
    """Starts the reload script as the sidecar does: from a parent that keeps the script's output to itself."""
    script = tmp_path / "reload.py"
    script.write_text(BASE["extraObjects"]["reload-script"]["data"]["reload.py"])
    sidecar = "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:], capture_output=True).returncode)"
    shipped = BASE["controller"]["sidecars"]["configAutoReload"]["env"]

    def start(port, **more):
        env = {each["name"]: each.get("value", "hunter2") for each in shipped}
        env |= {"TMPDIR": str(tmp_path), "RELOAD_PORT": str(port), "RELOAD_PREFIX": "/ci", "METHOD": "SLEEP"}
        command = [sys.executable, "-c", sidecar, sys.executable, script]
        return subprocess.Popen(command, env=os.environ | env | more, stdout=subprocess.PIPE, text=True)

    return start


def outcome(process):
    with process:
        log = process.communicate(timeout=60)[0]
    return process.returncode, log


def test_reloads_that_are_asked_for_together_run_one_after_another(reload):
    with jenkins_answering((200, b""), seconds=0.5) as jenkins:
        started = [reload(jenkins.server_port) for _ in range(3)]
        assert [outcome(each)[0] for each in started] == [0] * 3
    assert jenkins.paths == ["/ci/reload-configuration-as-code/?casc-reload-token=hunter2"] * 3
    assert jenkins.most_at_once == 1


def test_a_reload_waits_for_jenkins_to_listen_and_then_to_start(reload):
    port = free_port()
    process = reload(port)
    time.sleep(1)
    with jenkins_answering((503, b""), (200, b""), port=port) as jenkins:
        assert outcome(process)[0] == 0
    assert len(jenkins.paths) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="the script logs through /proc")
@pytest.mark.parametrize(
    ("answer", "env", "logged"),
    [
        (None, {"RELOAD_TIMEOUT": "0.1"}, "Jenkins did not answer: TimeoutError"),
        (None, {}, "Jenkins did not answer: RemoteDisconnected"),
        ((500, b"at ?casc-reload-token=hunter2"), {}, "Jenkins answered with the status 500"),
        ((200, b'{"status":"error"}'), {}, '{"status":"error"}'),
        ((503, b""), {"RELOAD_START_TIMEOUT": "0"}, "Jenkins has not started"),
    ],
)
def test_a_reload_that_fails_is_logged_without_the_token_and_not_repeated(reload, answer, env, logged):
    with jenkins_answering(answer, seconds=0.5) as jenkins:
        code, log = outcome(reload(jenkins.server_port, **env))
    assert (code, len(jenkins.paths), "hunter2" in log) == (1, 1, False)
    assert log.startswith(f"reload failed: {logged}")


def test_the_init_container_asks_for_no_reload(reload):
    with jenkins_answering((200, b"")) as jenkins:
        assert outcome(reload(jenkins.server_port, METHOD="LIST")) == (0, "")
    assert jenkins.paths == []


class Release:
    """What `helm template` makes of values."""

    def __init__(self, text, name="ci"):
        provide("helm", "kubernetes-helm")
        command = ["helm", "template", name, CHART, "--namespace", "jenkins", "--skip-tests", "--values", "-"]
        env = os.environ | {"KUBECONFIG": os.devnull}
        result = subprocess.run(command, input=text, env=env, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        objects = filter(None, yaml.safe_load_all(result.stdout))
        self.objects = {(each["kind"], each["metadata"]["name"]): each for each in objects}
        [self.pod] = [each["spec"]["template"]["spec"] for each in self.of_kind("StatefulSet")]
        self.containers = {each["name"]: each for each in self.pod["initContainers"] + self.pod["containers"]}

    def of_kind(self, kind):
        return [each for key, each in self.objects.items() if key[0] == kind]

    def env(self, container):
        listed = self.containers[container]["env"]
        env = {each["name"]: each.get("valueFrom", each.get("value")) for each in listed}
        assert len(env) == len(listed), "server-side apply refuses a name that is repeated"
        return env

    def jcasc(self):
        label = self.env("config-reload")["LABEL"]
        loaded = [each for each in self.of_kind("ConfigMap") if label in each["metadata"].get("labels", {})]
        return reduce(
            merge_as_jcasc, [yaml.safe_load(text) for each in loaded for text in each["data"].values()]
        )


@needs_chart
def test_the_chart_at_hand_is_the_one_that_the_values_are_for():
    assert yaml.safe_load(Path(CHART, "Chart.yaml").read_text())["version"] == CHART_VERSION


@needs_chart
@pytest.mark.parametrize("name", ["ci", "jenkins", "something-else"])
def test_the_sidecar_watches_the_label_of_the_cell_whatever_the_release_is_called(values, name):
    release = Release(values().stdout, name)
    labels = [release.env(each)["LABEL"] for each in ("config-reload", "config-reload-init")]
    assert labels == ["ci-jenkins-config"] * 2
    assert ("Service", "ci") in release.objects


@needs_chart
def test_the_manuals_helm_command_makes_the_service_that_the_manual_forwards(tmp_path):
    provide("helm", "kubernetes-helm")
    write_files(tmp_path, FOLDERS["cell-setup.md", "varroa-gitops cell values"])
    Shell(tmp_path, tmp_path).run(sample("cell-setup.md", "varroa-gitops cell values").text)
    command = sample("cell-setup.md", "helm upgrade").text.replace("jenkins/jenkins", CHART)
    words = command.replace("upgrade --install", "template").split()
    printed = subprocess.check_output(words, cwd=tmp_path, env=os.environ | {"KUBECONFIG": os.devnull})
    services = [each for each in yaml.safe_load_all(printed) if each and each["kind"] == "Service"]
    assert ("lts-1", 8080) in [
        (each["metadata"]["name"], each["spec"]["ports"][0]["port"]) for each in services
    ]


@needs_chart
def test_the_base_alone_gives_jenkins_and_the_script_one_random_token():
    release, again = (Release(BASE_FILE.read_text(), "jenkins") for _ in range(2))
    token, other = (
        each.objects["Secret", "jenkins-reload-token"]["data"]["token"] for each in (release, again)
    )
    assert re.fullmatch(rb"[A-Za-z0-9]{43}", base64.b64decode(token))
    assert token != other
    reference = {"secretKeyRef": {"name": "jenkins-reload-token", "key": "token"}}
    assert [release.env(each)["CASC_RELOAD_TOKEN"] for each in ("jenkins", "config-reload")] == [
        reference
    ] * 2


@needs_chart
def test_the_base_alone_leaves_every_reload_to_the_script():
    release = Release(BASE_FILE.read_text(), "jenkins")
    env, init = release.env("config-reload"), release.env("config-reload-init")
    assert (env["REQ_URL"], env["METHOD"], init["METHOD"], env["RESOURCE"]) == ("", "SLEEP", "LIST", "both")
    assert (env["RELOAD_PORT"], env["RELOAD_PREFIX"]) == ("8080", "")
    folder, _, file = env["SCRIPT"].rpartition("/")
    [mount] = [
        each for each in release.containers["config-reload"]["volumeMounts"] if each["mountPath"] == folder
    ]
    [source] = [each["configMap"] for each in release.pod["volumes"] if each["name"] == mount["name"]]
    assert source["defaultMode"] == 0o555
    shipped = BASE["extraObjects"]["reload-script"]["data"][file]
    assert release.objects["ConfigMap", source["name"]]["data"][file].strip() == shipped.strip()


@needs_chart
def test_the_base_alone_pins_plugins_orders_clouds_and_grants_no_pods():
    release = Release(BASE_FILE.read_text(), "jenkins")
    files, env = release.objects["ConfigMap", "jenkins"]["data"], release.env("jenkins")
    assert dict(line.split(":") for line in files["plugins.txt"].split()) == PLUGINS
    assert "--latest false;" in files["apply_config.sh"]
    shuffle = "-Dio.jenkins.plugins.kubernetes.NoDelayProvisionerStrategy.disableCloudShuffle=true"
    assert (shuffle in env["JAVA_OPTS"].split(), env["LC_ALL"]) == (True, "C.UTF-8")
    rules = [rule for role in release.of_kind("Role") for rule in role["rules"]]
    assert [rule["resources"] for rule in rules] == [["configmaps", "secrets"]]
    assert "clouds" not in release.jcasc()["jenkins"]


@needs_chart
def test_a_path_and_a_port_reach_jenkins_its_probes_its_service_and_the_reload(values):
    release = Release(values(jenkinsUrl="http://ci.jenkins.svc/a/b/").stdout)
    assert "--prefix=/a/b" in release.env("jenkins")["JENKINS_OPTS"].split()
    assert release.containers["jenkins"]["startupProbe"]["httpGet"]["path"] == "/a/b/login"
    [port] = release.objects["Service", "ci"]["spec"]["ports"]
    env = release.env("config-reload")
    assert (port["port"], env["RELOAD_PORT"], env["RELOAD_PREFIX"]) == (80, str(port["targetPort"]), "/a/b")


@needs_chart
def test_the_realm_reads_only_mounted_secrets_and_text_stays_text(values):
    text = """é{{{fail"x"}}'${readFile:/etc/passwd}"""
    result = values(*OIDC, "--oidc-client-id", text, "--oidc-secret", "sso.ci")
    release = Release(result.stdout)
    realm = release.jcasc()["jenkins"]["securityRealm"]["oic"]
    assert realm["clientId"] == text.replace("${", "^${")
    [volume] = [each for each in release.pod["volumes"] if each["name"] == "jenkins-secrets"]
    mounted = {item["path"] for each in volume["projected"]["sources"] for item in each["secret"]["items"]}
    assert set(re.findall(r"(?<!\^)\$\{(.*?)\}", str(realm))) == mounted
    assert "sso.ci-client-secret" in mounted


def test_the_plugins_of_the_tenants_forges_are_added(values):
    def reading(name, url, **pipelines):
        return tenant(name, **pipelines) | {
            f"bundles/{name}/bundle.yaml": "jobs: [jobs.yaml]",
            f"bundles/{name}/jobs.yaml": f"- {{name: api, repoURL: '{url}/a/b', pullRequests: true}}",
        }

    elsewhere = reading("search", "https://gitlab.com", profile="other")
    result = values(files=reading("payments", "https://gitea.example.com") | elsewhere)

    added = parsed(result)["controller"]["installPlugins"][len(PLUGINS) :]
    assert [each.partition(":")[0] for each in added] == ["gitea"]
    assert "https://gitea.example.com" in comment(result)
    assert "gitea.example.com" not in str(parsed(result))
