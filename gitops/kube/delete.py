from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.kube.informer import Informer
from gitops.objects import Json, is_terminating, key_of


async def delete(client: Client, cache: Informer, obj: Json) -> None:
    """Deletes the object as it was judged. One that has been replaced or edited since is a conflict."""
    preconditions = {key: obj["metadata"][key] for key in ("uid", "resourceVersion")}
    options = {"propagationPolicy": "Background", "preconditions": preconditions}
    try:
        with cache.writing(key_of(obj)):
            answer = await client.request("DELETE", cache.api.path(key_of(obj)), body=options)
    except ApiError as error:
        if error.status != 404:
            raise
        answer = None
    if answer and answer["kind"] != "Status" and is_terminating(answer):
        cache.observe(answer)
    else:
        cache.forget(obj)
