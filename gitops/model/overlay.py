from typing import Annotated

from pydantic import Field

from gitops.model.base import Model, Resource
from gitops.model.constraints import DNS_LABEL, DNS_SUBDOMAIN, AtMost, Required


class Removal(Model):
    kind: Annotated[str, Required()] = ""
    """The object's kind."""
    name: Annotated[str, Required(), DNS_SUBDOMAIN] = ""
    """Its name."""
    namespace: Annotated[str | None, DNS_LABEL] = None
    """Its namespace, if the kind is namespaced."""

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, f"{self.namespace}/{self.name}" if self.namespace else self.name


class OverlaySpec(Model):
    variables: Annotated[dict[str, str], AtMost(1000)] = Field(default={})
    """Values for `${name}`. They win over the PlatformSettings' variables, and lose to a bundle's own."""
    remove: list[Removal] = Field(default=[])
    """The objects of the base that this overlay leaves out."""


class Overlay(Resource):
    """Makes its folder an overlay: what differs from the rest of the repo in the clusters that choose it."""

    plural = "overlays"

    spec: OverlaySpec = Field(default_factory=OverlaySpec)
    """What it changes, besides the manifests in its folder."""
