"""A kopf operator whose one handler has one rule. Arguments: port, certificate, key."""

import sys

import kopf
import uvloop

port, certificate, key = sys.argv[1:]


@kopf.on.startup()
def serve(settings, **rest):
    settings.admission.server = kopf.WebhookServer(
        addr="127.0.0.1", port=int(port), certfile=certificate, pkeyfile=key
    )
    settings.posting.enabled = False


@kopf.on.login()
def login(**context):
    return kopf.login_with_kubeconfig(**context)


# As a coroutine it is spared the hop to a thread.
@kopf.on.validate("varroa.dev", "v1alpha1", "teams")
async def validate(spec, **rest):
    if not spec.get("namespaces"):
        raise kopf.AdmissionError("namespaces must not be empty")


uvloop.run(kopf.operator(standalone=True, clusterwide=True))
