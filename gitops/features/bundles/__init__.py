"""The kind ComposedBundle. The sync resolves its content, with `gitops.bundles`."""

from gitops.features import Feature

FEATURE = Feature(kinds=["rules:COMPOSED_BUNDLE"], reconcilers=["reconciler:BundleReconciler"])
