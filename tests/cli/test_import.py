import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from gitops import data
from gitops.cli.main import app
from gitops.source.folder import read_folder
from tests.support.repos import GitRepo, Offline, dump, manifest, overlay, team, template, write_files

SAMPLES = os.environ.get("VARROA_JCASC_SAMPLES")
HOST_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"
SECRET = "correct7horse9battery"
EXPANDING = f"a: {'x ' * 5000}\nagent: {{yamlTemplate: '{'{{ .Values.a }}' * 5000}'}}"


class Importer:
    """Imports into a repo made by `init`, and holds every run to leaving it free of errors."""

    def __init__(self, folder):
        self.folder, self.repo = folder, Path(shutil.copytree(data.STARTER_REPO, folder / "repo"))

    def run(self, *arguments, code=0):
        arguments = ["import", *map(str, arguments), "--into", str(self.repo)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert SECRET not in result.output + str(self.files)
        return result

    def __call__(self, text, team="shop", *flags, source="old.yaml", code=0):
        files = text if isinstance(text, dict) else {source: text}
        write_files(
            self.folder, {k: textwrap.dedent(v) if isinstance(v, str) else v for k, v in files.items()}
        )
        self.report = json.loads(
            self.run(source, "--team", team, "--format", "json", *flags, code=code).stdout
        )
        self.offline = Offline(self.files)
        assert self.offline.errors == []
        return self

    @property
    def files(self):
        return dict(read_folder(self.repo).files)

    def text(self, name, team="shop"):
        return (self.repo / f"bundles/{team}/{name}.yaml").read_text()

    def read(self, name):
        return yaml.safe_load(self.text(name))

    @property
    def spec(self):
        return next(yaml.safe_load_all((self.repo / "teams/shop.yaml").read_text()))["spec"]

    def templates(self, team="shop"):
        return {each["name"].removeprefix(f"{team}-"): each for each in self.offline.templates(team)}

    def left(self, code="NotImported"):
        return {each["field"]: each["line"] for each in self.report["leftOver"] if each["code"] == code}

    def says(self, words):
        return any(words in each["message"] for each in self.report["leftOver"] + self.report["mended"])


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Importer(tmp_path)


def clouds(*lists, **cloud):
    listed = [{"kubernetes": {"name": f"k{at}", "templates": each} | cloud} for at, each in enumerate(lists)]
    return dump({"jenkins": {"clouds": listed}})


def running(name="go", **container):
    return {"name": name, "label": name, "containers": [{"name": "main", "image": "golang"} | container]}


def env(**values):
    return [{"envVar": {"key": key, "value": value}} for key, value in values.items()]


def script(text):
    return "jobs:\n  - script: |\n" + textwrap.indent(textwrap.dedent(text).strip(), " " * 6) + "\n"


@pytest.mark.parametrize(
    ("args", "mended"),
    [
        ("^${computer.jnlpmac} ^${computer.name}", None),
        ("${computer.jnlpmac} ${computer.name}", None),
        (
            "-secret ^${computer.jnlpmac} -name ^${computer.name}",
            "-secret $(JENKINS_SECRET) -name $(JENKINS_NAME)",
        ),
        ("ls ${HOME}/go ^${cache}", "ls $HOME/go $cache"),
        ("--jobs ${JOBS:-4}", "--jobs 4"),
    ],
)
def test_arguments_are_mended_so_that_the_template_is_kept(imported, args, mended):
    assert imported(clouds([running(args=args)])).templates()["go"]["containers"][0].get("args") == mended
    assert imported.report["mended"]


def test_a_variable_that_cannot_be_mended_is_listed_and_keeps_its_template_in_the_bundle(imported):
    imported(clouds([running("a", image="${REGISTRY}/go"), running("b", args="ls ^${HOME}_old")]))
    assert (imported.templates(), imported.read("variables")) == ({}, {"REGISTRY": None})
    assert len(imported.left("ImportIncomplete")) == len(imported.left("PodTemplateSkipped")) == 2
    write_files(imported.repo, {"bundles/shop/variables.yaml": "REGISTRY: example.com"})
    assert Offline(imported.files).templates("shop")[0]["containers"][0]["image"] == "example.com/go"


def test_a_pods_yaml_keeps_its_text_but_for_shell_variables(imported):
    pod = "spec:\n  containers:\n  # mine\n  - {name: a, image: b, command: [sh, -c, 'cd ${HOME}']}\n"
    assert imported(clouds([{"name": "a", "yaml": pod}])).templates()["a"]["yaml"] == pod.replace(
        "${HOME}", "$HOME"
    )


def test_reserved_missing_and_repeated_names_are_changed_and_children_follow(imported):
    first = [
        running("default"),
        template("child", inheritFrom="default"),
        {"label": "Big Box"},
        running("go"),
    ]
    second = [*first[:2], running("go", image="golang:2"), template("other", inheritFrom="go")]
    found = imported(clouds(first, second)).templates()
    assert list(found) == ["default-agent", "child", "big", "go", "go-k1", "other"]
    assert (found["child"]["inheritFrom"], found["other"]["inheritFrom"]) == (
        "shop-default-agent",
        "shop-go-k1",
    )
    assert imported.offline.codes == []


def test_the_clouds_defaults_become_a_parent(imported):
    found = imported(clouds([running("base"), running("go")], defaultsProviderTemplate="base")).templates()
    assert [each.get("inheritFrom") for each in found.values()] == [None, "shop-base"]


def test_what_tied_a_template_to_the_old_controller_is_removed_or_listed(imported):
    volumes = [{"secretVolume": {"secretName": "m2", "mountPath": "/m2"}}]
    old = running(envVars=env(JENKINS_URL="http://old", CI="1"), privileged=True, command=None)
    [found] = (
        imported(clouds([old | {"serviceAccount": "deployer", "volumes": volumes}])).templates().values()
    )
    assert found["containers"] == [
        {"name": "main", "image": "golang", "envVars": env(CI="1"), "privileged": True}
    ]
    assert all(map(imported.says, ['Secret "m2"', "has no rights", "baseline refuses"]))


def test_comments_stay_with_their_keys(imported):
    imported(f"""
        jenkins:
          clouds:
          - kubernetes:
              templates:
              # The Go one.
              - name: go
                label: "a#b"  # Not a # in a string.
                # password: {SECRET}
                yaml: |
                  # Inside.
                  spec: {{}}
                envVars:
                - envVar: {{key: JENKINS_URL, value: x}}
                # Second.
                - envVar: {{key: A, value: b}}
        """)
    lines = [line.strip() for line in imported.text("jenkins").splitlines()]
    assert lines[4:12] == [
        *("# The Go one.", "- name: go", "label: a#b  # Not a # in a string."),
        *("yaml: |", "# Inside.", "spec: {}", "envVars:", "# Second."),
    ]


def test_whatever_no_reader_takes_is_listed_with_its_line(imported):
    imported("""\
        jenkins:
          brandNew: {a: 1}
          clouds:
          - amazonEC2: {name: big}
          - kubernetes:
              containerCapStr: "5"
              templates: [oops]
        someRoot: 1
        unclassified:
          location: {url: "http://old"}
        """)
    assert imported.left() == {
        "jenkins.brandNew": 2,
        "jenkins.clouds[0]": 4,
        "jenkins.clouds[1].kubernetes.containerCapStr": 6,
        "jenkins.clouds[1].kubernetes.templates[0]": 7,
        "someRoot": 8,
        "unclassified.location": 10,
    }
    assert all(each["hint"] and each["file"] == "old.yaml" for each in imported.report["leftOver"])


def test_secret_variables_move_to_a_secret_with_placeholders(imported):
    pod = (
        f"spec:\n  containers:\n  - name: a\n    image: b\n    env: [{{name: NPM_TOKEN, value: {SECRET}2}}]\n"
    )
    values = env(NPM_TOKEN=SECRET, DB=f"pg://me:{SECRET}@db", X="${API_KEY}", TOKEN_FILE="/run/t", PWD="/src")
    found = imported(clouds([running(envVars=values), {"name": "raw", "yaml": pod}])).templates()
    assert [next(iter(each)) for each in found["go"]["containers"][0]["envVars"]] == ["secretEnvVar"] * 3 + [
        "envVar"
    ] * 2
    assert yaml.safe_load(found["raw"]["yaml"])["spec"]["containers"][0]["env"] == [
        {"name": "NPM_TOKEN", "valueFrom": {"secretKeyRef": {"name": "shop-agent-env", "key": "NPM_TOKEN_2"}}}
    ]
    [secret] = imported.report["secrets"]
    assert secret["stringData"] == {key: f"<{key}>" for key in ("NPM_TOKEN", "DB", "X", "NPM_TOKEN_2")}


@pytest.mark.parametrize(
    "leaky",
    [
        running(args=f"--password {SECRET}"),
        running(args=f"--password ${{P:-{SECRET}}}"),
        running(args=f"-Ddb.password={SECRET}"),
        running(command=f"docker login -u me -p {SECRET}"),
        running(args=f"curl -H 'Authorization: Bearer {SECRET}'"),
        running(args=f"mysql -uroot -p{SECRET}"),
        running(args=f"sshpass -p {SECRET} ssh host"),
        running(args=f"--proxy me:{SECRET}@proxy.example.com"),
        running(args=f"migrate -database=app:{SECRET}@tcp(db)/shop"),
        running(args=f"--upstream me:{SECRET}@10.0.0.7"),
        running(args=f"mvn -Dsonar.login={SECRET}"),
        running(args=f"sqlcmd 'Server=db;Uid=sa;Pwd={SECRET};'"),
        running() | {"annotations": [{"key": "example.com/api-token", "value": SECRET}]},
        running(args=f"ghp_{SECRET}"),
        running(password=SECRET),
        running() | {"nodeProperties": [{"envVars": {"env": [{"key": "TOKEN", "value": SECRET}]}}]},
        running() | {"yaml": f"spec: {{containers: [{{name: a, args: [--token, {SECRET}]}}]}}"},
        running() | {"yaml": f"spec: [\nenv:\n- name: TOKEN\n  value: {SECRET}"},
        running() | {"yaml": f"spec: {{}} # token: {SECRET}"},
    ],
)
def test_a_template_with_any_other_secret_is_left_out(imported, leaky):
    assert list(imported(clouds([leaky, running("fine")])).templates()) == ["fine"]
    assert list(imported.left()) == ["jenkins.clouds[0].kubernetes.templates[0]"]


def test_a_colon_and_an_at_sign_need_not_hold_a_password(imported):
    words = f"golang:1.25@sha256:{'a' * 64} npm:left-pad@1.3.0 mailto:ci@example.com me:$PASS@db.example.com"
    assert list(imported(clouds([running(args=words)])).templates()) == ["go"]


def test_a_secrets_name_need_not_be_split_into_words(imported):
    values = env(DBPASS=SECRET, SSHKEY=SECRET, DBPWD=SECRET, BYPASS="proxy", MONKEY="on", OLDPWD="src")
    marks = [{"key": "vault.hashicorp.com/agent-inject-secret-db", "value": "database/creds/app"}]
    imported(clouds([running(envVars=values, args="mysql -h db -P3306 -p$PASS") | {"annotations": marks}]))
    assert list(imported.report["secrets"][0]["stringData"]) == ["DBPASS", "SSHKEY", "DBPWD"]


def test_the_choices_of_a_parameter_may_be_secrets(imported):
    job = f"""
        pipelineJob('a') {{
          parameters {{ choiceParam('API_KEY', ['{SECRET}']); choiceParam('STAGE', ['test']) }}
          definition {{ cpsScm {{ scm {{ git('https://git.example.com/a.git', 'main') }} }} }}
        }}"""
    assert [each["name"] for each in imported(script(job)).read("jobs")[0]["parameters"]] == ["STAGE"]
    assert imported.says('the choices of "API_KEY"')


def test_a_roles_pattern_is_not_taken_for_a_jobs_setting(imported):
    role = {"name": "docs", "pattern": "docs-.*", "permissions": ["Job/Build"], "entries": [{"user": "ann"}]}
    imported(dump({"jenkins": {"authorizationStrategy": {"roleBased": {"roles": {"items": [role]}}}}}))
    assert (imported.says("limited to some jobs"), imported.says("jobs.yaml")) == (True, False)


@pytest.mark.parametrize(
    ("mine", "said"),
    [
        ({".gitignore": "variables.yaml\n"}, "git ignores bundles/shop/variables.yaml"),
        ({".varroaignore": "shop.yaml\n"}, ".varroaignore lists teams/shop.yaml"),
        ({".varroaignore": "!\n"}, ".varroaignore:1"),
        (overlay() | {"overlays/production/shop.yaml": team("shop")}, "overlays/production/shop.yaml"),
    ],
)
def test_nothing_is_written_that_no_cluster_would_get_as_written(imported, mine, said):
    GitRepo(imported.repo).commit(mine)
    write_files(imported.folder, {"old.yaml": clouds([running()])})
    assert said in imported.run("old.yaml", "--team", "shop", code=2).output
    assert not (imported.repo / "bundles/shop").exists()


def test_credentials_become_secrets_and_no_value_is_printed(imported):
    listed = [
        {"usernamePassword": {"id": "Git_Hub", "username": SECRET, "password": SECRET}},
        {"basicSSHUserPrivateKey": {"id": "ssh", "passphrase": SECRET, "privateKeySource": {"a": SECRET}}},
        {"string": {"id": "internal", "scope": "SYSTEM", "secret": SECRET}},
        {"aws": {"id": "aws", "secretKey": SECRET}},
    ]
    imported(dump({"credentials": {"system": {"domainCredentials": [{"credentials": listed}]}}}))
    assert {each["metadata"]["name"]: list(each["stringData"]) for each in imported.report["secrets"]} == {
        "git-hub": ["username", "password"],
        "ssh": ["username", "privateKey", "passphrase"],
    }
    assert len(imported.left()) == 4
    assert "varroa.dev/credential-id: Git_Hub" in imported.run("old.yaml", "--team", "shop").stdout


def test_static_nodes_become_runners(imported):
    def ssh(key):
        strategy = {"manuallyProvidedKeyVerificationStrategy": {"key": key}} if key else "nonVerifying"
        return {
            "ssh": {
                "host": "h",
                "port": "2222",
                "credentialsId": "c",
                "sshHostKeyVerificationStrategy": strategy,
            }
        }

    nodes = [
        {"name": "AIX_7", "labelString": "compile:aix big", "numExecutors": 2, "launcher": ssh(HOST_KEY)},
        {"name": "aix-7", "remoteFS": "C:\\agent"},
        {"name": "z-s390x", "launcher": {"inbound": {}}},
        {"name": "unverified", "launcher": ssh(None)},
        {"name": "wrong-key", "launcher": ssh("ssh-rsa AAAA")},
        {"name": "command", "launcher": {"command": {"command": f"connect {SECRET}"}}},
    ]
    imported(dump({"jenkins": {"nodes": [{"permanent": each} for each in nodes]}}))
    connection = {"host": "h", "port": 2222, "hostKey": HOST_KEY, "credentialsId": "c"}
    assert imported.spec["pipelines"]["runners"] == [
        {"name": "aix-7", "labels": ["compile-aix", "big", "AIX_7"], "executors": 2, "ssh": connection},
        {"name": "aix-7-2", "labels": ["aix-7"], "workDir": "C:\\agent", "webSocket": True},
        {"name": "z-s390x-node", "labels": ["z-s390x"], "webSocket": True},
    ]
    assert list(imported.left()) == [f"jenkins.nodes[{index}].permanent" for index in (3, 4, 5)]
    assert imported.report["imported"] == {"templates": 0, "jobs": 0, "runners": 3}


@pytest.mark.parametrize(
    "strategy",
    [
        """globalMatrix: {entries: [{group: {name: devs, permissions: [Job/Build]}},
           {user: {name: ann, permissions: [Overall/Administer]}}, {group: {name: readers, permissions: [Job/Read]}},
           {group: {name: authenticated, permissions: [Job/Build]}}]}""",
        """projectMatrix: {permissions: ["GROUP:Job/Build:devs", "USER:Overall/Administer:ann",
           "GROUP:Job/Read:readers", "GROUP:Job/Build:system:masters"]}""",
        """roleBased: {roles: {items: [{name: a, permissions: [Job/Build], assignments: [devs, anonymous]}], global: [
           {name: b, permissions: [Overall/Administer], entries: [{user: ann}]},
           {name: c, permissions: [Job/Read], entries: [{group: readers}]}]}}""",
    ],
)
def test_only_those_who_could_build_become_subjects(imported, strategy):
    imported(f"jenkins:\n  authorizationStrategy:\n    {strategy}")
    assert imported.spec["subjects"] == [{"kind": "Group", "name": "devs"}, {"kind": "User", "name": "ann"}]
    assert len(imported.left()) == 2


def test_libraries_keep_their_repository(imported):
    imported(f"""
        unclassified:
          gitLabServers: {{servers: [{{name: ours, serverUrl: "https://git.example.com"}}]}}
          globalLibraries:
            libraries:
            - name: a
              defaultVersion: main
              implicit: true
              retriever: {{modernSCM: {{scm: {{git: {{remote: "https://me:{SECRET}@example.com/a.git"}}}}}}}}
            - {{name: b, retriever: {{modernSCM: {{scm: {{gitlab: {{serverName: ours, projectPath: x/b}}}}}}}}}}
            - {{name: c, retriever: {{modernSCM: {{libraryPath: lib, scm: {{git: {{remote: "git@h.example:c"}}}}}}}}}}
        """)
    assert imported.read("libraries") == [
        {"name": "a", "repoURL": "https://example.com/a.git", "defaultVersion": "main", "implicit": True},
        {"name": "b", "repoURL": "https://git.example.com/x/b.git"},
    ]
    assert "unclassified.globalLibraries.libraries[2]" in imported.left()


def test_job_dsl_is_read_without_being_run(imported):
    imported(
        script(f"""
        folder('deploy')
        pipelineJob('deploy/prod') {{
          description "Ships it"  // A comment with a ' in it.
          logRotator {{ numToKeep(5) }}
          triggers {{ cron('H 2 * * *'); scm('H/15 * * * *') }}
          parameters {{
            stringParam('TAG', 'latest', 'Which')
            stringParam('API_TOKEN', '{SECRET}')
            choiceParam('REGION', ['eu', 'us'])
          }}
          definition {{ cpsScm {{
            scm {{ git {{ remote {{ url('git@example.com:a/b.git'); credentials('key') }}; branch('*/main') }} }}
            scriptPath('ci/Jenkinsfile')
          }} }}
        }}
        ['a', 'b'].each {{ name -> pipelineJob(name) {{ }} }}
        pipelineJob('inline') {{ definition {{ cps {{ script('echo "}}"') }} }} }}
        job('freestyle')
        """)
    )
    assert imported.read("jobs") == [
        {
            "name": "deploy/prod",
            "repoURL": "git@example.com:a/b.git",
            "credentialsId": "key",
            "scriptPath": "ci/Jenkinsfile",
            "description": "Ships it",
            "branch": "main",
            "triggers": {"cron": "H 2 * * *", "scanEvery": "15m"},
            "parameters": [
                {"name": "TAG", "type": "string", "default": "latest", "description": "Which"},
                {"name": "API_TOKEN", "type": "string"},
                {"name": "REGION", "type": "choice", "choices": ["eu", "us"]},
            ],
        }
    ]
    assert sorted(imported.left().values()) == [6, 10, 18, 19, 20]


@pytest.mark.parametrize(
    ("body", "is_disabled"),
    [
        ("", None),
        ("includes('*')", None),
        ("includes('main')", True),
        ("excludes('wip')", True),
        ("x(y)", True),
    ],
)
def test_a_job_that_might_build_more_than_it_did_is_disabled(imported, body, is_disabled):
    source = f"git {{ remote('https://example.com/a.git'); {body} }}"
    [job] = imported(script(f"multibranchPipelineJob('a') {{ branchSources {{ {source} }} }}")).read("jobs")
    assert job.get("disabled") == is_disabled


def test_the_charts_values_give_its_agents_and_its_scripts(imported):
    values = """\
        controller:
          admin: {password: SECRET}
          JCasC:
            configScripts:
              more: |
                jenkins:
                  systemMessage: hello
                  clouds:
                  - kubernetes:
                      templates:
                      - name: scripted
                        label: {{ .Values.team | quote }}
                        envVars: [{envVar: {key: X, value: "{{ .Values.controller.admin.password }}"}}]
              logic: |
                {{- if .Values.x }}
                jenkins: {}
                {{- end }}
        team: blue
        agent:
          containerCap: 5
          runAsUser: 1000
          resources: {limits: {memory: 1Gi}}
          volumes: [{type: EmptyDir, mountPath: /tmp}]
          podTemplates:
            python: |
              - name: python  # Three.
                label: python
        additionalAgents:
          # For the JVM.
          maven:
            podName: maven
            customJenkinsLabels: [maven]
            runAsUser: 0
            image: {repository: maven, tag: 3.10}
        """
    found = imported(values.replace("SECRET", SECRET), "shop", "--release", "ci").templates()
    assert list(found) == ["default-agent", "maven", "python", "scripted"]
    assert found["maven"]["label"] == "varroa-tenant-shop shop-ci-jenkins-agent shop-maven"
    assert found["maven"]["volumes"] == [{"emptyDirVolume": {"mountPath": "/tmp"}}]
    [maven], [default] = found["maven"]["containers"], found["default-agent"]["containers"]
    assert (maven["image"], maven["runAsUser"], maven["resourceLimitMemory"]) == ("maven:3.10", 0, "1Gi")
    assert (default["image"].split(":")[0], default["runAsUser"]) == ("jenkins/inbound-agent", 1000)
    assert found["scripted"]["label"].endswith("shop-blue")
    assert all(each in imported.text("jenkins") for each in ("# For the JVM.", "# Three."))
    assert imported.left() == {
        "controller.admin": 2,
        "controller.JCasC.configScripts.more.jenkins.systemMessage": 7,
        "controller.JCasC.configScripts.logic": 14,
        "agent.containerCap": 20,
    }


def test_what_the_chart_would_ignore_in_an_agent_is_listed(imported):
    imported("""\
        agent:
          runAsUser: ""
          envVars: [{name: A, value: b, valueFrom: c}]
          additionalContainers:
          - {sideContainerName: dind, image: {repository: docker, tag: dind}, ports: [1]}
        """)
    assert imported.templates()["default-agent"]["containers"][1]["image"] == "docker:dind"
    assert imported.left() == {"agent.envVars[0].valueFrom": 3, "agent.additionalContainers[0].ports": 5}


def test_what_helm_prints_is_read_from_its_configmaps(imported):
    files = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"a.yaml": clouds([running()])}}
    assert list(imported(dump(files, {"kind": "Secret", "data": {"a": SECRET}})).templates()) == ["go"]


CLOUDBEES = {
    "base/bundle.yaml": "id: base\njcasc: [jcasc]\nvariables: [variables.yaml]\nplugins: [plugins.yaml]",
    "base/plugins.yaml": "plugins: [{id: git}]",
    "base/variables.yaml": f"variables:\n- tag: '1'\n- host: example.com\n- image: ${{host}}/go\n- token: {SECRET}",
    "base/jcasc/agents/go.yaml": dump(
        {
            "kube": {
                "podTemplatesConfiguration": {
                    "templates": [running(image="${image}:${tag}", envVars=env(A="${token}"))]
                }
            }
        }
    ),
    "shop/bundle.yaml": """\
        parent: base
        availabilityPattern: "shop/.*"
        variables: [vars]
        items: [items.yaml]
        rbac: [rbac.yaml]
        """,
    "shop/forgotten.yaml": "a: 1",
    "shop/vars/a.yaml": "variables:\n- tag: '2'\n- org: acme",
    "shop/rbac.yaml": """\
        roles: [{name: maker, permissions: [hudson.model.Item.Build]}, {name: browse}]
        groups:
        - {name: a, roles: [{name: maker}], members: {external_groups: [devs], users: [ann]}}
        - {name: b, roles: [{name: browse}], members: {external_groups: [everyone]}}
        """,
    "shop/items.yaml": """\
        items:
        - kind: folder
          name: apps
          items:
          # The cart.
          - kind: multibranch
            name: cart
            orphanedItemStrategy: {defaultOrphanedItemStrategy: {daysToKeep: 7}}
            sourcesList:
            - branchSource:
                source:
                  github: {repoOwner: "${org}", repository: cart, traits: [{gitHubPullRequestDiscovery: {}}]}
          - kind: pipeline
            name: nightly
            definition:
              cpsScmFlowDefinition:
                scm:
                  gitSCM:
                    userRemoteConfigs: [{userRemoteConfig: {url: "https://${host}/n.git"}}]
                    branches: [{branchSpec: {name: "*/main"}}]
        - {kind: organizationFolder, name: all, navigators: [{github: {repoOwner: "${org}"}}]}
        - {kind: multibranch, name: "a:b", sourcesList: [{git: {remote: "https://example.com/a.git"}}]}
        """,
}


def test_a_cloudbees_bundle_is_read_with_its_parent(imported):
    imported(CLOUDBEES, source="shop")
    assert imported.templates()["go"]["containers"][0]["image"] == "example.com/go:2"
    assert imported.read("variables") == {"image": "example.com/go", "tag": "2"}
    assert imported.spec["subjects"] == [{"kind": "Group", "name": "devs"}, {"kind": "User", "name": "ann"}]
    assert imported.read("jobs") == [
        {
            "name": "apps/cart",
            "repoURL": "https://github.com/acme/cart.git",
            "forge": "github",
            "pullRequests": {"forks": False},
            "orphanedBranches": {"keepDays": "7"},
        },
        {"name": "apps/nightly", "repoURL": "https://example.com/n.git", "branch": "main"},
        {"name": "all", "organization": "https://github.com/acme", "forge": "github"},
    ]
    assert imported.text("jobs").startswith("# The cart.\n")
    places = {(each["file"], each["field"]) for each in imported.report["leftOver"]}
    assert places >= {
        ("base/plugins.yaml", None),
        ("shop/forgotten.yaml", None),
        ("shop/bundle.yaml", "availabilityPattern"),
        ("shop/items.yaml", "items[2]"),
        ("shop/rbac.yaml", "groups[1].members.external_groups[0]"),
    }


def test_a_folder_is_read_whole_whatever_git_ignores(imported):
    GitRepo(imported.folder / "old")
    files = {
        "old/.gitignore": "local/",
        "old/a.yml": clouds([running("a")]),
        "old/local/b.yaml": clouds([running("b")]),
    }
    assert list(imported(files, source="old").templates()) == ["a", "b"]


def test_a_missing_parent_is_listed(imported):
    assert imported({"shop/bundle.yaml": "parent: gone"}, source="shop").left() == {"parent": 1}


def fleet(name):
    claim = [{"persistentVolumeClaim": {"claimName": f"tools-{name}", "mountPath": "/opt"}}]
    return clouds([running("basic") | {"volumes": claim}, running("own", image=name[::-1]), running("plain")])


def test_templates_that_differ_by_the_teams_name_go_to_the_catalog(imported):
    write_files(imported.folder, {f"{name}.yaml": fleet(name) for name in ("red", "blue")})
    imported.run("red.yaml", "blue.yaml")
    assert "tools-${varroa_team}" in imported.files["catalog/pod-templates/basic.yaml"].decode()
    before = imported.files
    imported(fleet("green"), "green")
    assert before.items() <= imported.files.items()
    for name in ("red", "blue", "green"):
        found = imported.templates(name)
        assert list(found) == ["basic", "own", "plain"]
        assert found["basic"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == f"tools-{name}"
        assert "basic" not in imported.text("jenkins", name)


def test_no_template_moves_behind_another_that_has_its_label(imported):
    for name in ("red", "blue"):
        own = [running(each, image=name[::-1]) | {"label": "linux"} for each in ("first", "last")]
        imported(clouds([own[0], running("common") | {"label": "linux"}, own[1]]), name)
    assert list(imported.templates("blue")) == ["first", "common", "last"]


def test_a_second_run_changes_nothing_although_the_catalog_has_grown(imported):
    for name in ("red", "blue"):
        imported(fleet(name), name, source=f"{name}.yaml")
    before = imported.files
    assert "catalog/pod-templates/basic.yaml" in before
    for name in ("red", "blue"):
        assert imported(fleet(name), name, source=f"{name}.yaml").report["written"] == []
    assert imported.files == before


@pytest.mark.parametrize(
    "mine", [{"bundles/shop/jobs.yaml": "# Mine."}, {"all.yaml": manifest("Team", "shop")}]
)
def test_nothing_is_overwritten(imported, mine):
    write_files(imported.folder, {"old.yaml": fleet("shop")})
    before = dict(read_folder(write_files(imported.repo, mine)).files)
    assert "nothing is overwritten" in imported.run("old.yaml", "--team", "shop", code=2).stderr
    assert imported.files == before


def test_a_template_that_a_policy_refuses_is_left_out(imported):
    policy = manifest("TeamPolicy", "strict", mode="enforce", pods={"deny": ["privileged"]})
    write_files(imported.repo, {"policy.yaml": policy})
    assert list(imported(clouds([running("root", privileged=True), running()])).templates()) == ["go"]
    assert imported.says("check would refuse it")


def test_a_root_key_that_does_not_parse_is_listed_and_the_rest_is_read(imported):
    assert list(imported("jobs:\n  - script: >\n  a('b') {\n  }\n" + clouds([running()])).templates()) == [
        "go"
    ]
    assert imported.left() == {"jobs": 3}


@pytest.mark.parametrize(
    ("files", "team", "code"),
    [
        ({"old/a.yaml": "unclassified: {a: 1}\njenkins:\n  clouds: [\n"}, "shop", "SyntaxError"),
        ({"old/a.yaml": "name: a chart"}, "shop", "NotAJenkins"),
        ({"old/a.yaml": ""}, "shop", "NotAJenkins"),
        ({"old/a/bundle.yaml": "id: a"}, "shop", "NotAJenkins"),
        ({"old/a.yaml": EXPANDING}, "shop", "LimitExceeded"),
        ({"old/bundle.yaml": "parent: old"}, "shop", "BundleInvalid"),
        ({"old/a.yaml": clouds([])}, "kubernetes", "NameReserved"),
    ],
)
def test_a_source_that_cannot_be_imported_writes_nothing(imported, files, team, code):
    before = imported.files
    assert [each["code"] for each in imported(files, team, source="old", code=1).report["leftOver"]] == [code]
    assert imported.files == before


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_a_file_saved_on_windows_gives_the_same_files(imported, encoding, newline):
    text = "# Mine.\n" + clouds([running()]).replace("label: go", "label: go  # Here.")
    before = imported(text).files
    assert imported({"old.yaml": text.replace("\n", newline).encode(encoding)}).files == before


@pytest.mark.skipif(not SAMPLES, reason="VARROA_JCASC_SAMPLES is not set")
def test_the_public_samples_import_into_one_repo_and_lose_no_template(imported):
    samples = sorted(Path(SAMPLES).glob("*.yaml"))
    assert samples
    for sample in samples:
        imported({}, f"s{sample.name[:2]}", source=sample)
        assert imported.report["imported"]["templates"] > 0
    assert "PodTemplateSkipped" not in imported.offline.codes
