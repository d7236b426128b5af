from prometheus_client import Counter, Gauge

WRITES = Counter("varroa_object_writes", "Objects written, by kind and action.", ["kind", "action"])
FETCHES = Counter("varroa_fetches", "Polls of a git repository, by source and result.", ["source", "result"])
LAST_FETCH = Gauge("varroa_last_fetch_timestamp_seconds", "When the config repo last answered.")
REAPED_PODS = Counter("varroa_reaped_pods", "Agent pods deleted, by cause.", ["cause"])
LEADER = Gauge("varroa_leader", "1 on the replica that writes.")
SYNCS = Counter("varroa_syncs", "Commits synced, by result.", ["result"])
DELETED_BUILDS = Counter("varroa_deleted_builds", "Builds deleted by retention.")
