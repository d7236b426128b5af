"""The kind ComposedBundle. The sync resolves its content, with `gitops.bundles`."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"ComposedBundle": "rules:COMPOSED_BUNDLE"}, reconcilers=["reconciler:BundleReconciler"]
)
