"""A tenant's builds: who may start them, how many may run, and how long they are kept."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"VarroaRoleBinding": "rules:ROLE_BINDING"},
    reconcilers=["scheduler:ClaimScheduler", "starts:Starts"],
    commands={"explain access": "commands.access:app", "gate": "commands.gate:app"},
)
