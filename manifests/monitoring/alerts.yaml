# For the Prometheus Operator. With plain Prometheus, use what is under `spec` as a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: varroa-gitops
  namespace: varroa-system
spec:
  groups:
    - name: varroa-gitops
      rules:
        - alert: VarroaSourceStale
          expr: max(varroa_source_stale) == 1
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "The config repo cannot be read. Run: varroa-gitops status"}
        - alert: VarroaSyncNotReady
          expr: max(varroa_sync_ready) == 0
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "The latest commit has not been applied whole. Run: varroa-gitops status"}
        - alert: VarroaNoLeader
          expr: absent(varroa_leader == 1)
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No controller is leading. Nothing is synced, and clouds' tokens will run out."}
        - alert: VarroaTeamBlocked
          expr: max(varroa_teams{state="blocked"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "{{ $value }} Teams are blocked. Run: varroa-gitops status"}
        - alert: VarroaTeamWaiting
          expr: max(varroa_teams{state="waiting"}) > 0
          for: 1h
          labels: {severity: warning}
          annotations: {summary: "{{ $value }} Teams lack a namespace, a bundle or a cell. Run: varroa-gitops status"}
        - alert: VarroaCellUnreachable
          expr: max by (cell) (varroa_cell_reachable) == 0
          for: 10m
          labels: {severity: critical}
          annotations: {summary: "The Jenkins of Cell {{ $labels.cell }} does not answer. Run: varroa-gitops status"}
        - alert: VarroaCellNotLoaded
          expr: max by (cell) (varroa_cell_loaded) == 0 and max by (cell) (varroa_cell_reachable) == 1
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "Cell {{ $labels.cell }} does not run its present files. Run: varroa-gitops status"}
        - alert: VarroaDeletionsHeld
          expr: max(varroa_held_deletions) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "{{ $value }} deletions are held. Run: varroa-gitops approve --dry-run"}
        # A leaf is renewed with 30 days left, so at 14 renewal has long been failing.
        - alert: VarroaCertificateExpiring
          expr: min(varroa_webhook_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
          for: 1h
          labels: {severity: critical}
          annotations: {summary: "The webhook's certificate expires within 14 days. Its log says why."}
