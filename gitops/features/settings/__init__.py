"""The PlatformSettings, which the other features read as a fact."""

from gitops.features import Feature

FEATURE = Feature(kinds={"PlatformSettings": "rules:PLATFORM_SETTINGS"})
