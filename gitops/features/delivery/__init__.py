"""The ConfigRepo and its forge: releases, commit statuses and deploy tokens."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"ConfigRepo": "rules:CONFIG_REPO"},
    reconcilers=["deploy_tokens:DeployTokens"],
    commands={"promote": "commands:app", "history": "commands:app"},
)
