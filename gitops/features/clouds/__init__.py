"""SharedClouds: capacity for agents, which cells lease."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"SharedCloud": "rules:SHARED_CLOUD"},
    reconcilers=["reconciler:CloudReconciler"],
    commands={"explain cloud": "commands.explain:app", "cloud": "commands.cloud:app"},
)
