"""Environments, their templates, and the namespaces that are made for them."""

from gitops.features import Feature

FEATURE = Feature(
    kinds=["rules:ENVIRONMENT_TEMPLATE", "rules:ENVIRONMENT"],
    reconcilers=["reconciler:Environments"],
    commands={"env": "commands.env:app"},
)
