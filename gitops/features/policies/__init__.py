"""TeamPolicies: rules for a Team's pods, and what its namespaces and agents get."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"TeamPolicy": "rules:TEAM_POLICY"},
    reconcilers=["reconciler:PolicyReconciler", "guard:NamespaceGuard"],
)
