# Values for version 5.9.53 of the official Jenkins chart that make a release a cell.
# `varroa-gitops cell values CELL` prints them with what depends on the Cell. docs/cell-setup.md explains them.
controller:
  # Otherwise each start of the pod would fetch the newest version of every dependency.
  installLatestPlugins: false
  installLatestSpecifiedPlugins: false
  # Put your own plugins in additionalPlugins.
  installPlugins:
    - branch-api:2.1280.v0d4e5b_b_460ef
    - cloudbees-folder:6.1106.v3a_d9a_6d2465e
    - configuration-as-code:2117.vc05a_0b_e6b_f4e
    - credentials:1511.v2e3cb_0008ef0
    - credentials-binding:728.v902a_273b_8947
    - durable-task:686.v80ff80875b_82
    - git:5.10.1
    - git-client:6.6.1
    - job-dsl:3732.v9a_c49a_61a_313
    - kubernetes:4547.v52f3080db_8cd
    - kubernetes-client-api:7.3.1-256.v788a_0b_787114
    - kubernetes-credentials:207.v492f58828b_ed
    - pipeline-build-step:599.v4b_67ea_11b_152
    - pipeline-groovy-lib:798.v5cc688825312
    - pipeline-input-step:560.v56198a_642157
    - pipeline-milestone-step:152.v6e22b_8cfc66c
    - pipeline-model-api:2.2293.v6e7193cec599
    - pipeline-model-definition:2.2293.v6e7193cec599
    - pipeline-model-extensions:2.2293.v6e7193cec599
    - pipeline-stage-step:345.va_96187909426
    - pipeline-stage-tags-metadata:2.2293.v6e7193cec599
    - plain-credentials:199.v9f8e1f741799
    - role-strategy:898.vc050ed2424ca_
    - scm-api:728.vc30dcf7a_0df5
    - script-security:1412.v7737b_3405f86
    - ssh-credentials:372.va_250881b_08cd
    - ssh-slaves:3.1097.v868116049892
    - workflow-aggregator:608.v67378e9d3db_1
    - workflow-api:1413.v2ff1a_5e720fa_
    - workflow-basic-steps:1098.v808b_fd7f8cf4
    - workflow-cps:4370.v49a_6937566b_6
    - workflow-durable-task-step:1479.v56e587f413a_7
    - workflow-job:1571.1580.v18e46842c125
    - workflow-multibranch:841.vec5b_9e1806ec
    - workflow-scm-step:466.va_d69e602552b_
    - workflow-step-api:724.v538c2362b_dfb_
    - workflow-support:1015.v785e5a_b_b_8b_22
  # The first lets a build read its folder's credentials without the right to configure jobs.
  # The second makes Jenkins try clouds in their order, which is nearest first.
  javaOpts: >-
    -Dcom.cloudbees.plugins.credentials.UseItemPermission=true
    -Dio.jenkins.plugins.kubernetes.NoDelayProvisionerStrategy.disableCloudShuffle=true
  containerEnv:
    # JCasC prefers this to the chart's token, which is the pod's name.
    - name: CASC_RELOAD_TOKEN
      valueFrom:
        secretKeyRef: {name: '{{ include "jenkins.fullname" . }}-reload-token', key: token}
    # A job's name is the name of a folder on disk, and the JVM encodes file names as the locale says.
    - {name: LC_ALL, value: C.UTF-8}
  probes:
    # Ten minutes, since Jenkins reads every tenant's jobs from disk before it answers. The chart allows two.
    startupProbe: {failureThreshold: 60}
  sidecars:
    configAutoReload:
      enabled: true
      # List every 10 seconds instead of watching. A watch that ends while the sidecar waits for a reload
      # is not resumed, and the file of an object that was deleted meanwhile would stay.
      sleepTime: 10
      # The sidecar's own request carries the pod's name as its token, and no value replaces its URL. The
      # chart writes that as "<scheme>://...", so this leaves it empty, and the sidecar then sends nothing.
      # SCRIPT asks for the reload instead.
      scheme: '" #'
      env:
        # Tokens and credentials arrive in Secrets.
        - {name: RESOURCE, value: both}
        - {name: SCRIPT, value: /etc/varroa/reload.py}
        - {name: RELOAD_PORT, value: '{{ include "controller.httpPort" . }}'}
        - {name: RELOAD_PREFIX, value: '{{ default "" .Values.controller.jenkinsUriPrefix }}'}
        # In seconds: how long to keep trying while Jenkins starts, and how long one reload may take.
        - {name: RELOAD_START_TIMEOUT, value: "900"}
        - {name: RELOAD_TIMEOUT, value: "3600"}
        - name: CASC_RELOAD_TOKEN
          valueFrom:
            secretKeyRef: {name: '{{ include "jenkins.fullname" . }}-reload-token', key: token}
      additionalVolumeMounts:
        - {name: reload-script, mountPath: /etc/varroa, readOnly: true}
  JCasC:
    # The chart's default file has a cloud that every tenant could use, and an authorization
    # strategy that conflicts with the roles that varroa-gitops writes.
    defaultConfig: false
    authorizationStrategy: ""
    securityRealm: ""
    configScripts:
      # This realm has the chart's administrator alone. `cell values --oidc-issuer` replaces it.
      cell: |
        jenkins:
          numExecutors: 0
          mode: EXCLUSIVE
          securityRealm:
            local:
              allowsSignup: false
              users:
                - id: "${chart-admin-username}"
                  password: "${chart-admin-password}"
          authorizationStrategy:
            roleBased:
              roles:
                global:
                  - name: chart-administrator
                    permissions: [Overall/Administer]
                    entries:
                      - user: "${chart-admin-username}"

agent:
  enabled: false

# The chart's own Role would let Jenkins run pods. Each tenant's cloud has a token for that instead.
rbac:
  create: false

persistence:
  volumes:
    - name: reload-script
      # 365 is the mode 0555. The sidecar gives a script that is not executable to sh.
      configMap: {name: '{{ include "jenkins.fullname" . }}-reload-script', defaultMode: 365}

# A map, so that Helm merges it with the extraObjects of your own values.
extraObjects:
  read-configuration-role:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
      namespace: '{{ include "jenkins.namespace" . }}'
    rules:
      - apiGroups: [""]
        resources: [configmaps, secrets]
        verbs: [get, list, watch]
  read-configuration-binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
      namespace: '{{ include "jenkins.namespace" . }}'
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
    subjects:
      - kind: ServiceAccount
        name: '{{ include "jenkins.serviceAccountName" . }}'
        namespace: '{{ include "jenkins.namespace" . }}'
  # Made at the first install, and kept by every upgrade.
  reload-token: |
    {{- $name := printf "%s-reload-token" (include "jenkins.fullname" .) }}
    {{- $present := lookup "v1" "Secret" (include "jenkins.namespace" .) $name }}
    apiVersion: v1
    kind: Secret
    metadata:
      name: {{ $name | quote }}
      namespace: {{ include "jenkins.namespace" . | quote }}
    data:
      token: {{ dig "data" "token" "" $present | default (randAlphaNum 43 | b64enc) | quote }}
  reload-script:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: '{{ include "jenkins.fullname" . }}-reload-script'
      namespace: '{{ include "jenkins.namespace" . }}'
    data:
      reload.py: |
        #!/usr/bin/env python3
        """Asks Jenkins to reload its configuration. The sidecar runs this whenever it has changed a file.

        JCasC has no lock, and the sidecar follows ConfigMaps and Secrets in two threads, so the lock is here.
        """

        import contextlib
        import fcntl
        import http.client
        import os
        import sys
        import tempfile
        import time
        import urllib.parse

        env = os.environ


        def post():
            """The status and body of the answer, or None if Jenkins has not started."""
            query = urllib.parse.urlencode({"casc-reload-token": env["CASC_RELOAD_TOKEN"]})
            port, timeout = int(env["RELOAD_PORT"]), float(env["RELOAD_TIMEOUT"])
            with contextlib.closing(http.client.HTTPConnection("localhost", port, timeout)) as jenkins:
                try:
                    jenkins.connect()
                except OSError:
                    return None
                jenkins.request("POST", env["RELOAD_PREFIX"] + "/reload-configuration-as-code/?" + query)
                answer = jenkins.getresponse()
                return None if answer.status == 503 else (answer.status, answer.read())


        def reload():
            """What went wrong, if anything. A request that may have begun a reload is never repeated."""
            deadline = time.monotonic() + float(env["RELOAD_START_TIMEOUT"])
            try:
                while not (answer := post()):
                    if time.monotonic() > deadline:
                        return "Jenkins has not started, and will read the files when it does"
                    time.sleep(1)
            except (OSError, http.client.HTTPException) as error:
                return "Jenkins did not answer: " + type(error).__name__
            status, body = answer
            if status != 200:
                # Jenkins's error pages may repeat the address, which holds the token.
                return f"Jenkins answered with the status {status}"
            # JCasC reports files that it refuses with 200 too, but only then is there a body.
            return body.decode(errors="replace").strip()


        # The init container has the same environment, and runs before Jenkins does.
        if env.get("METHOD") != "LIST":
            with open(os.path.join(tempfile.gettempdir(), "reload.lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                fault = reload()
            # The sidecar hides what a script prints, so this writes to the sidecar's own output.
            with contextlib.suppress(OSError), open(f"/proc/{os.getppid()}/fd/1", "a") as log:
                print("reload failed: " + fault if fault else "reloaded", file=log)
            sys.exit(1 if fault else 0)
