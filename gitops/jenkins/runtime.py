"""The Groovy that runs in every cell, as text. docs/jenkins.md says what it does."""

from importlib.resources import files

SOURCES = {
    each.name.removesuffix(".groovy"): each.read_text("utf-8")
    for each in sorted((files(__package__) / "groovy").iterdir(), key=lambda each: each.name)
    if each.name.endswith(".groovy")
}
BOOTSTRAP = SOURCES.pop("Bootstrap")
