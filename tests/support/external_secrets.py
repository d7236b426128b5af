"""A double of the External Secrets Operator, after its CRD and its controller. It refuses what it does not know."""

import base64


def _fields(obj, *names):
    assert obj.keys() == set(names)
    return [obj[name] for name in names]


def secret_of(manifest, store):
    """`store` has the properties of each key."""
    version, kind, metadata, spec = _fields(manifest, "apiVersion", "kind", "metadata", "spec")
    assert (version, kind) == ("external-secrets.io/v1", "ExternalSecret")
    _, source, target, entries = _fields(spec, "refreshInterval", "secretStoreRef", "target", "data")
    assert _fields(source, "kind", "name")[0] in ("SecretStore", "ClusterSecretStore")
    # A target with no name has the ExternalSecret's. A template with no data keeps all that was read.
    [template] = _fields(target, "template")
    labels, annotations = _fields(*_fields(template, "metadata"), "labels", "annotations")
    data = {}
    for entry in entries:
        name, remote = _fields(entry, "secretKey", "remoteRef")
        key, part = _fields(remote, "key", "property")
        data[name] = base64.b64encode(store[key][part].encode()).decode()
    metadata = metadata | {"labels": labels, "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
