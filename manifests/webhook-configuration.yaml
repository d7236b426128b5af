# The webhook fills in caBundle itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: varroa-gitops
webhooks:
  - name: validate.varroa.dev
    clientConfig:
      service: {name: varroa-webhook, namespace: varroa-system, path: /validate}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    # Only our own kinds, and never a delete or a status, so an outage cannot lock anyone out.
    rules:
      - apiGroups: [varroa.dev]
        apiVersions: [v1alpha1]
        resources:
          [teams, composedbundles, cells, platformsettings, configrepos, varroarolebindings]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: spec-changes
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
