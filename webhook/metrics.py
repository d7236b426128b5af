from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("varroa_admission_requests", "Admission requests, by kind and result.", ["kind", "result"])
DIAGNOSTICS = Counter(
    "varroa_admission_diagnostics", "Faults and warnings returned, by code.", ["code", "as"]
)
SECONDS = Histogram(
    "varroa_admission_seconds",
    "Time that one verdict took.",
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1),
)
CERTIFICATE_EXPIRY = Gauge(
    "varroa_webhook_certificate_expiry_timestamp_seconds", "When the certificate being served expires."
)
