"""Teams: their namespaces and rights, and a tenant's place and files on the cells."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"Team": "rules:TEAM"},
    reconcilers=["reconciler:TeamReconciler", "namespaces:NamespaceLabels"],
    commands={
        "explain retention": "commands:app",
        "explain limits": "commands:app",
        "explain export": "commands:app",
        "explain template": "commands:app",
        "explain team": "commands:app",
    },
)
