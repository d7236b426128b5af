"""Environments, their templates, and the namespaces that are made for them."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"EnvironmentTemplate": "rules:ENVIRONMENT_TEMPLATE", "Environment": "rules:ENVIRONMENT"},
    reconcilers=["reconciler:Environments"],
    commands={"env": "commands.env:app"},
)
