from gitops.model.durations import parse_days
from gitops.model.settings import SettingsSpec


def effective_window(asked: str | None, settings: SettingsSpec) -> str:
    """The store's window stands in for a missing one, and caps any other."""
    store = settings.retention.runs
    return min(store, asked or store, key=lambda window: parse_days(window) or 0)
