"""Cells: the files that a Jenkins loads, and what it says that it has loaded."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"Cell": "rules:CELL"},
    reconcilers=["reconciler:CellReconciler"],
    commands={"cell values": "commands.values:app", "cell verify": "commands.verify:app"},
)
